import Config
import Fetch
import Model
import OS
import Running
import Scratch

/// Looks for what a job would miss on this machine, without running it.
enum Readiness {
  static func lacks(of job: Job, in environment: RunEnvironment) -> [Failure] {
    let placeholders = Placeholders(in: environment)
    var lacks: [Failure] = job.lackOfPlace.map { [$0] } ?? []
    do {
      _ = try Access(job.work.fileRules?.access ?? AccessRule())
    } catch {
      lacks.append(error)
    }
    for part in job.templates.flatMap(\.parts) {
      do {
        _ = try placeholders.value(of: part)
      } catch {
        if !lacks.contains(error) { lacks.append(error) }
      }
    }
    // One that isn't set is listed already.
    if let secret: Template = job.webhookSecret, (try? placeholders.fill(secret)) != nil {
      do {
        _ = try placeholders.fill(secret: secret, of: "webhook")
      } catch {
        lacks.append(error)
      }
    }
    if job.work.fileRules?.check?.description.contains("FRESHET_FILE") == false {
      lacks.append(
        Failure(
          .validate, .config, "`validate` doesn't name $FRESHET_FILE, so it may be checking the old file",
          hint: "give that to the command"))
    }
    let http: HTTPOptions? = job.work.http
    for case (let key, let path?) in [
      ("ca_file", http?.caFile), ("client_cert", http?.clientCertificate), ("client_key", http?.clientKey),
    ]
    where !FileSystem.exists(path) {
      lacks.append(Failure(.fetch, .config, "there is no \(path)", hint: "check `\(key)`"))
    }
    if case .table(let first) = job.work {
      lacks += first.all.compactMap { table in
        table.condition.flatMap(RowCondition.syntaxError).map(table.named)
      }
    }
    let variables: [String: String] =
      (try? placeholders.variables(adding: job.environment)) ?? environment.variables
    return lacks
      + job.programs.compactMap {
        CommandRun.lack(of: $0, environment: variables, folder: environment.folder)
      }
  }

  static func listenToken(of config: Config, in environment: RunEnvironment) throws(Refusal) -> String? {
    guard let template: Template = config.listenToken else { return nil }
    do {
      return try Placeholders(in: environment).fill(secret: template, of: "listen_token")
    } catch {
      throw Refusal(error.message, hint: error.hint)
    }
  }

  /// The variables that freshet's libraries take from its own environment, and from nowhere else.
  static func steersLibraries(_ name: String) -> Bool {
    ["TZ", "TZDIR", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"].contains(name)
      || ["http_proxy", "https_proxy", "all_proxy", "no_proxy"].contains(name.lowercased())
  }

  /// A warning for each such variable that is set where only commands get it.
  static func strayVariables(of jobs: [Job], in environment: RunEnvironment) -> [String] {
    func warning(_ name: String, in place: String) -> String {
      let use: String = name.hasPrefix("TZ") ? "`cron` and ${date}" : "freshet's own requests"
      return
        "\(name) in \(place) reaches only commands, not \(use); for those, set it in the environment that freshet starts in"
        + (name == "TZ" ? ", or give the job a `timezone`" : "")
        + (name.lowercased().hasSuffix("_proxy") ? ", or give the job a `proxy`" : "")
    }
    let file: String = Path.shortened(environment.envFile, from: environment.folder)
    let inFile: [String] = ((try? EnvFile.read(environment.envFile)) ?? [:])
      .filter { steersLibraries($0.key) && environment.variables[$0.key] != $0.value }.keys.sorted()
    return inFile.map { warning($0, in: file) }
      + jobs.flatMap { job in
        job.environment.filter {
          steersLibraries($0.name) && job.mayBeMeant(by: $0.name)
            && environment.variables[$0.name] ?? "" != $0.value.description
        }.map { "\(job.name): " + warning($0.name, in: "`env`") }
      }
  }
}

extension Job {
  /// Whether such a variable in `env` would change what freshet itself does for it, or has no command to be for.
  fileprivate func mayBeMeant(by variable: String) -> Bool {
    guard !commands.isEmpty else { return true }
    guard variable.hasPrefix("TZ") else {
      return (work.http != nil && !work.origins.isEmpty)
        || hooks.values.contains { $0.address != nil }
    }
    guard timing.zone == nil else { return false }
    if case .cron = timing.pace { return true }
    if timing.window != nil || work.fileRules?.dated != nil { return true }
    return templates.flatMap(\.parts).contains { if case .date = $0 { true } else { false } }
  }

  /// Those that it starts without a shell.
  fileprivate var programs: [String] {
    commands.compactMap { if case .program(let arguments) = $0 { arguments.first } else { nil } }
  }

  private var commands: [Command] {
    var commands: [Command?] = hooks.values.map {
      if case .command(let command) = $0 { command } else { nil }
    }
    switch work {
    case .command(let command, _): commands.append(command)
    case .table(let table):
      for case .command(let command) in table.sources { commands.append(command) }
      commands += table.all.map(\.filter) + [table.tap?.command]
    case .file(.command(let command), _, _, let rules): commands += [command, rules.filter, rules.check]
    case .file(_, _, _, let rules), .manifest(_, _, let rules): commands += [rules.filter, rules.check]
    case .archive: break
    case .checkout: commands.append(.program(["git"]))
    case .mirror(_, let tool, _): commands.append(.program([tool.rawValue]))
    }
    if case .command(let command, _, _) = work.http?.auth { commands.append(command) }
    return commands.compactMap { $0 }
  }
}
