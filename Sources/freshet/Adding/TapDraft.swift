import Config
import Formats
import Model
import OS
import Running
import Status
import Tables

/// A tap job that `freshet add` proposes, and the streams that it rests on.
struct TapDraft {
  let name: String
  private let command: String
  private let settings: JSON
  private let streams: [(table: String, stream: Catalog.Stream)]

  init(name: String, command: String, settings: JSON, in environment: RunEnvironment, names: inout FreeNames)
    throws(Failure)
  {
    self.name = name
    self.command = command
    self.settings = settings
    // Under the job's own name, since a tap may rotate its token even now.
    let terms = JobTerms(name: name, timeout: .minutes(10), isRemote: false)
    let run = RunContext(job: terms, environment: environment, stop: StopSignal(timeout: terms.timeout))
    var catalog: Catalog?
    let outcome: Outcome = run.concluding {
      catalog = try TapRun.discover(Tap(command: .shell(command), settings: settings), in: run)
      return Outcome(.unchanged)
    }
    if var failure: Failure = outcome.failure {
      let words: [String] =
        outcome.output?.lines.filter { !$0.trimmed.isEmpty }.suffix(5).map { $0.excerpt(300) } ?? []
      if words.count > 1 { Console.messages.print(lines: words.dropLast().map { Text($0, .dim) }) }
      failure.hint =
        failure.hint
        ?? "check the command, which runs in the config's folder, and give the tap its settings with --settings FILE"
      throw failure
    }
    streams = (catalog?.streams ?? []).filter(\.isSupported).map {
      (names.take(label: $0.id, of: name, standsAlone: true), $0)
    }
    guard catalog == nil || !streams.isEmpty else {
      throw Failure(
        .fetch, .config, "the tap offers no streams", hint: "check its settings, and what its user may see")
    }
  }

  /// `postgres`, for `.venv/bin/tap-postgres`.
  static func likelyName(of command: String) -> String {
    let words: [String] = command.split(separator: " ").map { Path.name(of: String($0)) }
    let word: String = words.last { $0.hasPrefix("tap") } ?? words.last ?? ""
    return ["tap-", "tap_"].contains(where: word.hasPrefix) ? String(word.dropFirst(4)) : word
  }

  static func readSettings(_ path: String) throws -> JSON {
    guard let settings = JSON(parsing: try FileSystem.readBytes(path)), case .object = settings else {
      throw Refusal("\(path) is not a JSON object", hint: "give the file that the tap takes as --config")
    }
    return settings
  }

  var tableCount: Int { streams.count }

  /// As YAML.
  var lines: [String] {
    let config: [String] = settings.members.map { "    \($0.name.json.yaml): \($0.value.yaml)" }
    let head: [String] =
      ["\(name.json.yaml):", "  tap: \(command.json.yaml)"] + (config.isEmpty ? [] : ["  config:"] + config)
    guard (1...Config.tableLimit).contains(streams.count) else {
      return head + ["  # Every stream goes to a table of its name. To choose some, list them in `tables`."]
    }
    return head + ["  tables:"] + streams.map { "    " + TapDraft.line(for: $0.stream, as: $0.table) }
  }

  func preview(width: Int) -> [Text] {
    guard !streams.isEmpty else { return [Text("The tap doesn't list its streams.")] }
    let grid = Grid(
      columns: ["stream", "key", "read", "fields"].map { Grid.Column(title: $0) },
      rows: streams.map(\.stream).map { stream in
        let way: String =
          stream.isIncremental == true
          ? "from " + (stream.replicationKey ?? "its bookmark") : stream.isIncremental == false ? "whole" : ""
        return [stream.id, stream.key.joined(separator: ", "), way, stream.properties.count.grouped].map {
          Text($0.excerpt(80))
        }
      })
    return [Text(streams.count.counted("stream"), .bold), ""] + grid.lines(width: width)
  }

  private static func line(for stream: Catalog.Stream, as table: String) -> String {
    var keys = JSON(["stream": stream.id])
    if stream.isIncremental == false, !stream.isNested, !stream.key.isEmpty {
      keys = keys.adding(["delete_missing": true])
    }
    let note: String =
      keys["delete_missing"].isTrue ? "  # a run that reads it whole removes the rows that it lacks" : ""
    return "\(table.json.yaml): \(keys.yaml)" + note
  }
}
