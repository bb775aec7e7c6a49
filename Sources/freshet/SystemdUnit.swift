import Config
import Model
import OS

/// The unit that runs one config's agent.
struct SystemdUnit {
  static let signature: String = "# Written by `freshet service`"

  let text: String

  /// The part of it that names the config.
  let configLine: String

  /// The shell's variables that it sets too, and those that it doesn't, since anyone can read a unit.
  let carried: [String]
  let withheld: [String]

  /// With a user it is a system unit.
  init(config: Config, user: String?) throws(Refusal) {
    let program: String = FileSystem.realPath("/proc/self/exe")
    guard config.path == config.path.withVisibleControls else {
      throw Refusal("systemd can't take a path with control characters")
    }
    // In a command line, systemd also expands $NAME.
    configLine = "--config " + SystemdUnit.quoted(config.path).replacing("$", with: "$$")
    var service: [String] = [
      "Type=notify", "ExecStart=\(SystemdUnit.quoted(program)) agent \(configLine)",
      "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'", "Restart=on-failure",
      "RestartSec=10", "# The agent ends its own jobs, soon after its `stop_grace`.", "KillMode=mixed",
      "TimeoutStopSec=\(Int(config.stopGrace.seconds.rounded(.up)) + 20)",
      "# A command that runs out of memory fails only its own job.",
      "OOMPolicy=continue",
      "# It waits for a `freshet sync` that is running.", "TimeoutStartSec=infinity",
      "NoNewPrivileges=yes", "LockPersonality=yes", "RestrictRealtime=yes", "SystemCallArchitectures=native",
    ]
    var variables: [String: String] = ThisProcess.environment.filter { Readiness.steersLibraries($0.key) }
    // Not as a flag, since `state` may name the variable.
    variables[Shard.variable] = config.shard.isWhole ? nil : config.shard.description
    carried = variables.filter { !$0.value.contains("@") }.keys.sorted()
    withheld = variables.filter { $0.value.contains("@") }.keys.sorted()
    for (name, value) in variables.sorted(by: { $0.key < $1.key }) where carried.contains(name) {
      let isPath: Bool =
        !["TZ", Shard.variable].contains(name) && !name.lowercased().hasSuffix("proxy") && !value.isEmpty
      service.append(
        "Environment="
          + SystemdUnit.quoted("\(name)=\(isPath ? Path.resolve(value, from: ThisProcess.folder) : value)"))
    }
    if let user {
      // Not `strict`, which would block a job's own commands, and any destination added by a reload.
      service += [
        "User=\(user)", "ProtectSystem=full", "ProtectKernelTunables=yes", "ProtectKernelModules=yes",
        "ProtectControlGroups=yes",
      ]
      service += SystemdUnit.protectedFolders(writtenBy: config).map {
        "ReadWritePaths=" + SystemdUnit.quoted("-" + $0)
      }
    }
    let network: [String] = user == nil ? [] : ["Wants=network-online.target", "After=network-online.target"]
    let lines: [String] =
      [
        SystemdUnit.signature, "[Unit]",
        "Description=freshet for \(config.folder.replacing("%", with: "%%").filter { $0 != "\\" })",
      ] + network
      + ["", "[Service]"] + service + [
        "", "[Install]", "WantedBy=\(user == nil ? "default" : "multi-user").target", "",
      ]
    text = lines.joined(separator: "\n")
  }

  /// The one that a unit's text sets.
  static func shard(in text: String) -> Shard? {
    text.cut(at: "Environment=\"\(Shard.variable)=")?.after.cut(at: "\"").flatMap {
      try? Shard(parsing: $0.before, from: "")
    }
  }

  /// Files are staged beside their destination, and a folder that isn't there yet needs its parent.
  private static func protectedFolders(writtenBy config: Config) -> [String] {
    let folders: [String] =
      (config.jobs.compactMap(\.work.destination) + [config.stateFolder, config.folder]).map { written in
        var path: String = FileSystem.realPath(written)
        while FileSystem.status(of: path)?.isFolder != true, path != "/" { path = Path.parent(of: path) }
        return path
      }
    return Set(
      folders.filter { folder in ["/usr", "/etc", "/boot", "/efi"].contains { Path.isInside(folder, $0) } }
    ).sorted()
  }

  private static func quoted(_ word: String) -> String { word.json.text.replacing("%", with: "%%") }
}
