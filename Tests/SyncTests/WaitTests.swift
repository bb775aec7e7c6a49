import Dispatch
import Model
import OS
import SQLite
import TestSupport
import Testing

@testable import SQLiteStore

@Suite struct WaitsInsideARun {
  @Test func patienceWithOneLockIsShared() {
    var lock = ForeignLock()
    func waits(from start: Int64, at now: Int64) -> Bool {
      lock.isWorthWaitingFor(since: .seconds(start), at: .seconds(now))
    }
    #expect((0..<15).allSatisfy { waits(from: 0, at: $0) } && !waits(from: 0, at: 15))
    #expect(waits(from: 16, at: 16) && !waits(from: 16, at: 17), "the next job gets only a moment")
    #expect(waits(from: 60, at: 60) && waits(from: 60, at: 64), "it may be a new one")
  }

  @Test func anIdleReaderIsWaitedForOnlyOnce() throws {
    let project = try Project()
    let shared = Destinations.Shared()
    let database = try Database(path: project.path("data.db"))
    shared.database = database
    try database.useWriteAheadLog()
    try database.execute("CREATE TABLE t (n)")
    let reader = try Database(path: project.path("data.db"), access: .readOnly)
    try reader.reading {
      _ = try reader.rows("SELECT * FROM t")
      try database.execute("INSERT INTO t VALUES (1)")
      shared.checkpoint(waiting: Span(milliseconds: 1))
      database.stop = StopSignal(timeout: .seconds(30))
      shared.checkpoint(waiting: .longest)
      #expect(database.stop?.reason == nil)
    }
    shared.checkpoint(waiting: .zero)
    #expect(FileSystem.status(of: project.path("data.db-wal"))?.size == 0)
  }

  @Test func slowSourcesFarApartInAListAreReadSideBySide() throws {
    let slow = Locked(0)
    let server = try Server { request in
      let number = Int(request.path.dropFirst()) ?? 0
      if number % 25 == 0 {
        slow.withLock { $0 += 1 }
        guard
          (try? eventually("all four are asked", within: .seconds(30)) { slow.withLock { $0 } >= 4 }) != nil
        else { return Server.Reply(status: 404) }
      }
      return #"[{"id":1,"last":\#(number),"none":null},{"id":\#(number + 2),"f\#(number % 3)":"\#(number)"}]"#
    }
    let list = (0..<100).map { "'\(server.url("/\($0)"))'" }.joined(separator: ", ")
    let project = try Project(
      "jobs: {j: {from: [\(list)], table: t, key: id, duplicates: last, parallel: 4}}")
    #expect(try project.sync().summary == "changed +101 ~0 -0")
    #expect(
      try project.query("SELECT last FROM t WHERE id = 1") == ["99"], "they are combined in the order listed")
    #expect(
      try project.query("SELECT coalesce(f0, f1, f2) FROM t WHERE id > 1 ORDER BY rowid")
        == (0..<100).map { "\"\($0)\"" })
  }

  @Test(arguments: [Stop.displaced, .interrupted]) func aStoppedReadNeverLeavesARemovalUnsaid(reason: Stop)
    throws
  {
    let (stop, last) = (Locked<StopSignal?>(nil), Locked(4))
    let server = try Server { request in
      let page = Int(request["page"] ?? "1") ?? 0
      if page == 3 { stop.withLock { $0?.raise(reason) } }
      return page <= last.withLock { $0 } ? #"[{"id":\#(page)}]"# : "[]"
    }
    let project = try Project(
      from: server.url(), "key: id, delete_missing: true, pages: {by: number, param: page}")
    try project.sync()
    last.withLock { $0 = 3 }
    stop.withLock { $0 = StopSignal() }
    #expect(try project.sync(stop: stop.withLock { $0 }).state == .interrupted)
    let second = try project.sync()
    if reason == .displaced { return #expect(second.summary == "changed +0 ~0 -1") }
    #expect(second.standingWarnings?.first?.contains("nothing was removed") == true)
    let third = try project.sync()
    #expect(third.summary == "changed +0 ~0 -1" && third.standingWarnings == [])
  }

  @Test func pagesThatNeverEndAreKeptOnlyUpToMaxSize() throws {
    let asked = Locked(0)
    let server = try Server { request in
      // Each run is told to wait after a few pages.
      guard
        asked.withLock({
          $0 += 1
          return $0 % 10
        }) != 0
      else { return Server.Reply(status: 202, headers: ["Retry-After": "60"]) }
      return #"[{"id":\#(request["page"] ?? "0")}]"#
    }
    let project = try Project(from: server.url(), "key: id, max_size: 10KB, pages: {by: number, param: page}")
    var outcomes = [Outcome]()
    while outcomes.last?.failure == nil, outcomes.count < 20 { outcomes.append(try project.sync()) }
    #expect(outcomes.count > 1 && outcomes.dropLast().allSatisfy { $0.state == .deferred })
    #expect(
      outcomes.last?.summary == "failed fetch/data" && outcomes.last?.complaint.contains("`max_size`") == true
    )
    #expect(FileSystem.names(in: project.path(".freshet/work")).isEmpty && !project.has("data.db"))
  }
}
