import Config
import Model
import OS
import Status

enum ServiceCommand {
  private static let system: Option = Option(
    name: "system", help: "A unit for the whole machine, rather than your own")
  private static let runAs: Option = Option(
    name: "run-as", valueName: "USER", help: "With --system: the user that the agent runs as")
  private static let name: Option = Option(
    name: "name", valueName: "NAME", help: "The unit's name (freshet), for more than one config")

  static let subcommand: Subcommand = Subcommand(
    name: "service", summary: "Install, remove or print a systemd unit for the agent",
    operand: .choice(["install", "uninstall", "print"]),
    options: [system, runAs, name, .shard],
    details:
      "Writes or removes the unit file, and says which systemctl commands to run next. It starts and stops nothing itself. The unit keeps the shard.",
    examples: [
      ("freshet service install", "Run this config's agent as yourself"),
      ("sudo freshet service install --system --run-as sync", "Run it from boot, as another user"),
    ],
    run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let action: String = invocation.operands[0]
    let isSystem: Bool = invocation.has(system)
    let unit: String = (invocation[name] ?? "freshet") + ".service"
    for word in [unit, invocation[runAs] ?? "x"]
    where word.isEmpty || word.hasPrefix("-")
      || !word.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "-_.".utf8.contains($0) })
    {
      throw Refusal(
        "`\(word.excerpt())` can't be the name of a unit or a user", hint: "use letters, digits, - and _")
    }
    guard action == "uninstall" || isSystem == invocation.has(runAs) else {
      throw Refusal("--system and --run-as go together", hint: "write --system --run-as USER")
    }
    let environment: [String: String] = ThisProcess.environment
    let own: String =
      environment["XDG_CONFIG_HOME"].flatMap { $0.isEmpty ? nil : $0 } ?? environment["HOME", default: ""]
      + "/.config"
    let folder: String = isSystem ? "/etc/systemd/system" : own + "/systemd/user"
    let path: String = "\(folder)/\(unit)"
    let systemctl: String = isSystem ? "systemctl" : "systemctl --user"
    let old: String? = (try? FileSystem.readBytes(path)).map { String(utf8: $0) }
    guard action == "print" || old?.hasPrefix(SystemdUnit.signature) != false else {
      throw Refusal("\(path) wasn't written by freshet, and was left as it is", hint: "choose another --name")
    }
    if action == "uninstall" {
      guard old != nil else { throw Refusal("there is no \(path)") }
      try FileSystem.remove(unit, andEmptyFoldersUpTo: folder)
      for target in ["default", "multi-user"] {
        FileSystem.remove("\(folder)/\(target).target.wants/\(unit)")
      }
      Console.results.print(lines: [
        "Removed \(path). Your data is untouched. Next:", "  \(systemctl) stop \(unit)",
        "  \(systemctl) daemon-reload",
      ])
      return .fine
    }

    let shard: Shard = try invocation.askedShard() ?? invocation.stateFolder().shard()
    let config: Config = try invocation.loadConfig().narrowed(to: shard)
    let made: SystemdUnit = try SystemdUnit(config: config, user: invocation[runAs])
    for name in made.withheld {
      Console.warn(
        "\(name) has a password in it, so the unit lacks it; put it in a private file, and name that as EnvironmentFile= with `\(systemctl) edit \(unit)`"
      )
    }
    if let doubt: String = LocalZone.current.doubt { Console.warn(doubt) }
    guard action == "install" else {
      OutputStream.standard.write(made.text)
      return .fine
    }
    guard old?.contains(made.configLine) != false else {
      throw Refusal("\(path) runs another config", hint: "choose another --name, or uninstall that first")
    }
    // Only N may change in place. Another I is more likely a second unit that lacks a name.
    if let former: Shard = old.flatMap(SystemdUnit.shard), former.index != shard.index || shard.isWhole {
      throw Refusal("\(path) runs \(former.scope)", hint: "choose another --name, or uninstall that first")
    }
    try FileSystem.write(made.text, to: path)
    let lingering: [Text] =
      isSystem
      ? [] : ["To keep it running while you are logged out, and from boot:", "  loginctl enable-linger"]
    Console.results.print(
      lines: ["Wrote \(path). Next:", "  \(systemctl) daemon-reload", "  \(systemctl) enable --now \(unit)"]
        + lingering + [
          Text(
            (made.carried.isEmpty
              ? "It doesn't see your shell's variables"
              : "Of your shell's variables it has only \(made.carried.listed())")
              + ", so keep secrets in \(config.envFile)."),
          "Its log: journalctl \(isSystem ? "" : "--user ")-u \(unit)",
        ])
    return .fine
  }
}
