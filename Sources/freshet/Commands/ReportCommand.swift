import Model
import OS
import Status

enum ReportCommand {
  private static let output: Option = Option(
    name: "output", letter: "o", valueName: "FILE",
    help: "Where to write it. By default stdout or, on a terminal, freshet-report.html")

  static let subcommand: Subcommand = Subcommand(
    name: "report", summary: "Write the run log as one HTML page", options: [output],
    details: """
      The page shows each job's health, a timeline of the sessions, durations and changes over time, weekly rhythms,
      and failures by cause. It has no script and makes no request, so it can be mailed or served as it is.
      """,
    examples: [("freshet report --output /var/www/html/freshet.html", "Publish it")], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let page: String = try ReportPage(overview: Overview(invocation)).html()
    guard
      let name: String = invocation[output]
        ?? (OutputStream.standard.isTerminal ? "freshet-report.html" : nil), name != "-",
      name != "/dev/stdout"
    else {
      OutputStream.standard.write(page)
      return .fine
    }
    try FileSystem.write(page, to: Path.resolve(name, from: ThisProcess.folder))
    Console.results.print("Wrote \(name)")
    return .fine
  }
}
