import Config
import Model
import OS
import Status

enum StatusCommand {
  private static let watch: Option = Option(
    name: "watch", letter: "w", help: "Keep it up to date, until q or Ctrl-C")
  private static let check: Option = Option(
    name: "check", help: "For monitors: say only what is wrong, and exit 1 if anything is")
  private static let strict: Option = Option(
    name: "strict", help: "With --check, count a standing warning as wrong too")
  private static let prometheus: Option = Option(
    name: "prometheus", help: "Print metrics in Prometheus's text format")

  static let subcommand: Subcommand = Subcommand(
    name: "status", summary: "Show whether the data is fresh, and what comes next", operand: .optionalJob,
    options: [watch, check, strict, prometheus, .json, .shard],
    details: """
      Shows whether the agent is up, what its sessions are doing and, for each job, its health, recent runs, next run,
      last error and standing warnings, troubled jobs first. With a job's name it also shows its plan, cursor, items and learned rhythm.

      It reads the run log, so it works with the agent dead and with no secret at hand. It shows one shard: by
      default the one that the state folder serves.

      --check exits 1 if a job is failing or stale, nothing has ever run, the config is invalid, or the run log can't be read.
      """,
    examples: [
      ("freshet status --watch", "Keep an eye on every job"),
      ("freshet status orders", "Look closely at one"),
      ("freshet status --check || notify-send 'stale data'", "Raise an alarm"),
    ], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let forms: [Option] =
      [watch, prometheus, .json].filter(invocation.has)
      + (invocation.has(watch) && invocation.has(check) ? [check] : [])
    guard forms.count <= 1 else { throw Refusal("--\(forms[0].name) can't be used with --\(forms[1].name)") }
    guard invocation.has(check) || !invocation.has(strict) else { throw Refusal("--strict needs --check") }
    _ = try invocation.askedShard()
    if invocation.has(watch) { return try follow(invocation) }
    let overview: Overview
    do {
      overview = try Overview(invocation)
    } catch let error as ConfigError where invocation.has(check) {
      for line in error.lines(from: ThisProcess.folder) {
        Console.complain("the config is invalid: \(line)")
      }
      return .failure
    } catch let refusal as Refusal where invocation.has(check) && invocation.hasUnreadableState {
      Console.complain(refusal.message, hint: refusal.hint)
      return .failure
    }
    let verdict = HealthCheck(overview, isStrict: invocation.has(strict))
    if invocation.has(.json) {
      Console.results.print(json: overview)
    } else if invocation.has(prometheus) {
      OutputStream.standard.write(try Metrics.text(for: overview, isHealthy: verdict.problems.isEmpty))
      for gap in verdict.gaps { Console.warn(gap) }
    } else if invocation.has(check) {
      Console.results.print(lines: verdict.lines)
    } else {
      Console.results.print(
        lines: try lines(
          for: overview, of: invocation, rowLimit: OutputStream.standard.isTerminal ? 50 : .max))
    }
    return invocation.has(check) && !verdict.problems.isEmpty ? .failure : .fine
  }

  private static func lines(for overview: Overview, of invocation: Invocation, rowLimit: Int) throws -> [Text]
  {
    let view: StatusView = StatusView(
      overview: overview, width: OutputStream.standard.width, rowLimit: rowLimit)
    return invocation.operands.isEmpty ? view.lines : try JobView(status: view).lines()
  }

  private static func follow(_ invocation: Invocation) throws -> ExitCode {
    let signals: SignalInbox = try SignalInbox([.terminate, .interrupt, .hangUp])
    guard OutputStream.standard.isTerminal else {
      while signals.take() == nil, !OutputStream.standard.isClosed {
        Console.results.print(
          lines: try lines(for: Overview(invocation), of: invocation, rowLimit: .max) + [""])
        SystemClock.sleep(.seconds(1))
      }
      return .fine
    }
    try Terminal.takingOver {
      repeat {
        let (width, height): (Int, Int) = (OutputStream.standard.width ?? 80, Terminal.height ?? 24)
        let all: [Text] = try lines(for: Overview(invocation), of: invocation, rowLimit: max(3, height - 12))
        let frame: [Text] = all.prefix(max(1, height - 1)) + [Text("q to quit", .dim)]
        let rows: [String] = frame.map {
          "\u{1b}[2K" + $0.truncated(to: width).rendered(inColour: Console.results.usesColour)
        }
        OutputStream.standard.write("\u{1b}[H" + rows.joined(separator: "\r\n") + "\u{1b}[J")
      } while ![3, 4, UInt8(ascii: "q")].contains(Terminal.key(within: TimeSpan(milliseconds: 500)))
        && signals.take() == nil
    }
    return .fine
  }
}

extension Invocation {
  /// As when a newer freshet wrote the run log, or it serves another config or shard.
  fileprivate var hasUnreadableState: Bool {
    (try? stateFolder()).map { (try? $0.readRunLog()) == nil || (try? $0.shard(asked: askedShard())) == nil }
      ?? false
  }
}
