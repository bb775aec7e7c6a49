import Bytes
import Fetch
import Formats
import Model
import OS
import Running

/// Calls the rclone program for a job, and reads its log.
struct RcloneCall {
  /// The job's own.
  let arguments: [String]
  let run: RunContext

  /// All that freshet learns is from the log, so the user's settings must not quieten or divert that.
  private static let environment: [String: String?] = [
    "LOG_FILE", "LOG_LEVEL", "LOG_FORMAT", "LOG_SYSTEMD", "SYSLOG", "QUIET", "VERBOSE", "PROGRESS",
  ].reduce(into: ["LC_ALL": "C"]) { $0["RCLONE_" + $1] = .some(nil) }

  /// rclone takes no filter beside a list of names, which the filters have had their say in.
  private var argumentsBesideList: [String] {
    let filters: [String] = ["--min-age", "--max-age", "--min-size", "--max-size"]
    return zip([""] + arguments, arguments).filter { before, word in
      !filters.contains(before) && !filters.contains(where: word.hasPrefix)
    }.map(\.1)
  }

  func answer(to verb: String, _ words: [String]) throws -> JSON {
    var output: [UInt8] = []
    try self(verb, words, onOutput: { output += $0 })
    return JSON(parsing: output) ?? .null
  }

  /// Hands each entry of the log to `take`. With `allowsAbsence`, a folder that isn't there is an empty one.
  func callAsFunction(
    _ verb: String, _ words: [String], input: Spool? = nil, allowsAbsence: Bool = false,
    onOutput: (UnsafeRawBufferPointer) throws -> Void = { _ in }, take: (JSON) throws -> Void = { _ in }
  ) throws {
    var lines = LineSplitter()
    var errors = ToolErrors()
    // Should the job's last word lack its value, it takes one that matters little. A failed run is retried by
    // the backoff, which also counts afresh.
    let options: [String] =
      ["--timeout=60s"] + (input == nil ? arguments : argumentsBesideList) + [
        "--ask-password=false", "--use-json-log", "--stats=0", "--retries=1",
      ]
      + run.job.bandwidthOptions
    let ending: Subprocess.Ending = try CommandRun.start(
      .program(["rclone", verb] + options + words), stage: .fetch, input: input,
      adding: RcloneCall.environment,
      in: run
    ) { channel, chunk in
      guard channel == .errors else { return try onOutput(chunk) }
      try lines.add(chunk) { line in
        let entry = JSON(parsing: line.utf8) ?? JSON(["level": "error", "msg": line])
        guard entry["skipped"].string == nil || words.contains("--dry-run") else {
          throw Failure(
            .persist, .config, "rclone made only a dry run",
            hint: "unset RCLONE_DRY_RUN, and use `freshet sync --dry-run`")
        }
        guard ["error", "critical", "fatal"].contains(entry["level"].string) else { return try take(entry) }
        let text: String = [entry["object"].string, entry["msg"].string].compactMap { $0 }.joined(
          separator: ": ")
        errors.add(text)
        if !allowsAbsence { Array((text + "\n").utf8).withUnsafeBytes(run.output.append) }
      }
    }
    guard let fault: String = ending.fault, !allowsAbsence || ending.code != 3 else { return }
    throw errors.failure(of: "rclone", fault: fault, kind: .command)
  }
}
