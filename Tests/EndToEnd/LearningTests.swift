import Model
import OS
import TestSupport
import Testing

@Suite struct LearningInTheAgent {
  /// An item at 14:05 UTC on each of the last ten days.
  static let times = (1...10).map { Instant(minute: (SystemClock.now().minute / 1440 - $0) * 1440 + 845) }

  let server: Server
  let project: Project

  init() throws {
    let entries = Self.times.map { "<entry><id>\($0.iso)</id><updated>\($0.iso)</updated></entry>" }
    server = try Server { request in
      "<feed xmlns='http://www.w3.org/2005/Atom'>\(entries.prefix(request.path == "/feed" ? 10 : 1).joined())</feed>"
    }
    project = try Project(from: server.url("/feed"), "key: id, every: 1m..1h")
    project.environment["TZ"] = "UTC"
  }

  /// In the hours before 14:05 the reason for the next run has these words too, until the agent plans anew.
  var rowsWithTheUsualTime: [String] {
    get throws {
      try project.freshet("status", "j").stdout.lines.filter { $0.contains("usually changes around 14:05") }
    }
  }

  var isLearned: Bool {
    get throws { try rowsWithTheUsualTime.contains { $0.trimmed.hasPrefix("rhythm") } }
  }

  @Test func aFirstLoadTeachesWhatOnlyAnEditOfTheSourceUndoes() throws {
    let agent = try project.startAgent()
    try eventually("it has loaded") { try project.count("runs WHERE state = 'changed'") == 1 }
    #expect(try isLearned && project.freshet("status", "j").stdout.contains("When it changes"))
    try project.define(from: server.url("/feed"), "key: id, every: 5m..6h, timeout: 1m")
    #expect(try project.freshet("sync").exitCode == 0 && isLearned)
    try project.define(from: server.url("/other"), "key: id, every: 5m..6h")
    #expect(try !isLearned)
    #expect(try project.freshet("sync").exitCode == 0)
    #expect(try rowsWithTheUsualTime == [] && agent.isRunning)
  }

  @Test func aRhythmOutlivesADeletedRunLog() throws {
    let agent = try project.startAgent()
    try eventually("it has loaded") { try project.count("runs WHERE state = 'changed'") == 1 }
    try project.shell("rm -r .freshet")
    try eventually("there is a new log") { try project.count("rhythms") == 1 }
    #expect(try isLearned && agent.isRunning)
  }

  @Test func simulateTakesWhatTheSourceTells() throws {
    try project.write("trace", Self.times.map(\.iso).joined(separator: "\n"))
    func simulate(_ flags: String...) throws -> Child {
      try project.freshet(["simulate", "trace", "--every", "1m..1h", "--json"] + flags)
    }
    #expect(
      try simulate().json == simulate("--stamps", "none").json && simulate().json["changes"].integer == 10)
    let warm = try simulate("--stamps", "all", "--warm", "6d").json
    #expect(warm["changes"].integer == 3 && warm["max_delay_seconds"].real ?? 1e9 <= 60)
    #expect(try simulate("--stamps", "latest", "--lag", "-1h").exitCode == 0)
    for (run, wording) in try [
      (simulate("--stamps", "some"), "none, latest, all or now"),
      (simulate("--warm", "9d"), "no change to score"),
      (simulate("--lag", "1h"), "there are none"), (simulate("--warm", "soon"), "a duration"),
    ] {
      #expect(try run.exitCode == 2 && run.stderr.contains(wording))
    }
  }
}
