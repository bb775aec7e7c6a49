import Config
import Model
import OS
import SQLite
import Status

enum ExitCode: Int32 {
  case fine = 0

  /// A job did not succeed, or something failed on this machine.
  case failure = 1
  case misuse = 2
}

/// Finds the command, runs it, and words whatever it throws.
enum Program {
  static let commands: [Subcommand] = [
    InitCommand.subcommand, AddCommand.subcommand, CheckCommand.subcommand, AgentCommand.subcommand,
    SyncCommand.subcommand,
    StatusCommand.subcommand, RunsCommand.subcommand, ShowCommand.subcommand, PauseCommand.subcommand,
    PauseCommand.resume, CancelCommand.subcommand, ActiveCommand.subcommand, SimulateCommand.subcommand,
    ReportCommand.subcommand, ServiceCommand.subcommand, CompletionsCommand.subcommand,
  ]

  static func run(_ words: [String]) -> ExitCode {
    do {
      switch try ArgumentParser.parse(words, commands: commands + [CompletionsCommand.describe]) {
      case .version: Console.results.print("freshet \(Version.current)")
      case .help(let command): Console.results.print(lines: Help.lines(for: command, among: commands))
      case .nothing:
        Console.messages.print(lines: Help.lines(for: nil, among: commands))
        return .misuse
      case .run(let command, let invocation):
        // The config may use the variable, as for `state`.
        if invocation.has(.shard), let shard: Shard = try invocation.askedShard() {
          ThisProcess.set(Shard.variable, to: shard.description)
        }
        return try command.run(invocation)
      }
      return .fine
    } catch let error as ConfigError {
      for line in error.lines(from: ThisProcess.folder) {
        Console.messages.print(Text(line))
      }
      return .misuse
    } catch let refusal as Refusal {
      Console.complain(refusal.message, hint: refusal.hint)
      return .misuse
    } catch {
      Console.complain("\(error)", hint: (error as? SystemError)?.hint ?? (error as? SQLiteError)?.hint)
      return .failure
    }
  }
}
