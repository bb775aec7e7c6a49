import Config
import Model
import Schedule
import TestSupport
import Testing

private func shards(_ count: Int) throws -> [Shard] { try Shard(parsing: "0/\(count)", from: "N").siblings }

private func split(_ lines: [String], into count: Int = 256, in folder: String = "/project") throws -> Split {
  let text = "jobs:\n" + lines.map { "  \($0)\n" }.joined()
  let config = try Config.parse(text.bytes, path: folder + "/freshet.yaml")
  return Split(of: config.jobs, writtenPlaces: config.writtenPlaces, in: folder, among: try shards(count))
}

private func oauth(_ token: String) -> String {
  "from: 'https://h/a', auth: {oauth2: {token_url: 'https://h/t', client_id: c, refresh_token: '\(token)'}}"
}

@Suite struct SplittingJobs {
  let loose = (0..<3000).map { Job(name: "job-\($0)", work: .command(.shell("true"), changed: .always)) }

  func owners(of jobs: [Job], among count: Int) throws -> [String: Int] {
    Split(of: jobs, writtenPlaces: [:], in: "/", among: try shards(count)).owners.mapValues(\.index)
  }

  @Test(arguments: [2, 3, 10]) func eachJobHasOneShardAndTheSpreadIsEven(count: Int) throws {
    let split = Split(of: loose, writtenPlaces: [:], in: "/", among: try shards(count))
    #expect(split.groups.flatMap(\.jobs) == loose.map(\.name))
    let sizes = Dictionary(grouping: split.groups, by: \.shard).values.map { Double($0.count) }
    let mean = Double(loose.count) / Double(count)
    #expect(sizes.count == count && sizes.allSatisfy { abs($0 - mean) < 4 * mean.squareRoot() }, "\(sizes)")
  }

  @Test(arguments: [1, 2, 3, 9]) func oneMoreShardOnlyTakesItsShare(count: Int) throws {
    let (before, after) = (try owners(of: loose, among: count), try owners(of: loose, among: count + 1))
    let moved = after.filter { before[$0] != $1 }
    #expect(Set(moved.values) == [count])
    #expect(abs(Double(moved.count * (count + 1)) / Double(loose.count) - 1) < 0.2)
  }

  /// Agents of two releases must agree. The values are from an implementation in Python.
  @Test func theSplitIsTheSameInEveryRelease() throws {
    let jobs = [
      "orders: {run: x}", "é: {run: x}", "t: {from: a, table: t}", "f: {from: a, file: ./out/f.csv}",
      "m: {from: 'h:/a', folder: /srv/m/}",
    ]
    #expect(try split(jobs, into: 3).groups.map(\.shard.index) == [0, 2, 1, 2, 0])
    #expect(try split(jobs, into: 256).groups.map(\.shard.index) == [29, 102, 232, 114, 94])
    var client = HTTPOptions.OAuthClient(tokenURL: Template(literal: "u"), id: Template(literal: "c"))
    client.refreshToken = try Template(parsing: "${TOKEN}")
    var http = HTTPOptions()
    http.auth = .oauth2(client)
    // Like a job that writes to a server, these have no local destination.
    var rules = FileRules(destination: "h:/x")
    rules.remote = Template(literal: "h:/x")
    let sharers = ["a", "b"].map {
      Job(name: $0, work: .manifest(Template(literal: "https://h"), http, rules))
    }
    #expect(try owners(of: sharers, among: 256) == ["a": 121, "b": 121])
  }

  @Test func neitherTheOrderNorTheFolderMatters() throws {
    let jobs = (0..<20).flatMap {
      [
        "a\($0): {from: 'https://h', file: in/\($0)/a.csv}",
        "b\($0): {from: 'in/\($0)/*.csv', file: ../b\($0)}",
        "c\($0): {from: 'in/\($0)/*.csv', table: t\($0), database: d\($0 / 2).db}",
        "d\($0): {run: x, after: b\($0)}",
        "e\($0): {run: x}",
      ]
    }
    let expected = try split(jobs).owners
    for seed in 0..<5 {
      var dice = Dice(seed: seed)
      #expect(try split(jobs.shuffled(using: &dice), in: "/srv/[a*]/\(seed)").owners == expected)
    }
  }

  @Test(arguments: [
    ("run: x", "run: x, after: a", Split.Tie.after),
    ("from: x, table: a", "from: y, table: b, database: sub/../data.db", .destination),
    ("from: x, table: a", "from: y, table: b, database: /project/data.db", .destination),
    ("manifest: x, folder: site", "manifest: y, folder: site/", .destination),
    ("manifest: x, folder: site", "from: y, file: site/sub/b", .destination),
    ("from: x, file: a.csv", "from: ./a.csv, table: b", .source),
    ("from: x, file: a.csv", "from: 'file:///project/a.csv', table: b", .source),
    ("from: x, file: a.csv", "from: '*.csv', table: b", .source),
    ("from: x, file: in/a1.csv", "from: 'in/a[0-9].csv', table: b", .source),
    ("from: x, file: in/deep/a.csv", "from: 'in/**/*.csv', table: b", .source),
    ("from: x, file: 'in/${date:%F}.csv'", "from: 'in/${date-1d:%F}.csv', table: b", .source),
    ("from: x, file: '${HOME}/a.csv'", "from: '${HOME}/a.csv', table: b", .source),
    ("from: x, file: '~/a.csv'", "from: '~/a.csv', table: b", .source),
    ("from: 'h:/x', folder: in", "from: 'in/*.csv', table: b", .source),
    ("from: x, file: site/a", "from: site, folder: 'h:/www'", .source),
    ("from: x, table: a", "from: data.db, sql: select 1, table: b, database: b.db", .source),
    ("run: x, file: token", "from: 'https://h', auth: {bearer: '${file:token}'}, table: b", .source),
    (oauth("${T}") + ", file: a", oauth("${T}") + ", file: b", .refreshToken),
  ]) func tiedJobsStayTogether(first: String, second: String, tie: Split.Tie) throws {
    let groups = try split(["a: {\(first)}", "b: {\(second)}"]).groups
    #expect(groups.map(\.jobs) == [["a", "b"]] && groups[0].ties == [tie])
  }

  @Test(arguments: [
    ("from: x, file: out/a", "from: x, file: out/ab"),
    ("manifest: x, folder: site", "from: x, file: site2/b"),
    ("from: x, table: a", "from: '*.csv', table: b, database: b.db"),
    ("from: x, file: in/a.csv", "from: '*.csv', table: b"),
    ("from: 'h:/x', folder: in", "from: '*', table: b"),
    ("manifest: x, folder: .", "from: '${API}/b', file: /srv/b"),
    (oauth("${T}") + ", file: a", oauth("${U}") + ", file: b"),
  ]) func othersAreFree(first: String, second: String) throws {
    #expect(try split(["a: {\(first)}", "b: {\(second)}"]).groups.count == 2)
  }

  @Test(arguments: [
    ("run: x", "run: x, after: z"), ("from: x, table: z", "from: x, table: a"),
    ("from: x, table: z, database: z.db", "from: x, table: a, database: a.db, after: z"),
    ("from: x, table: z, database: z.db", "from: z.db, sql: select 1, table: a, database: a.db"),
    ("from: z.csv, table: z", "from: 'https://h', file: z.csv"), ("from: x, file: z, after: a", "run: x"),
    ("from: x, file: z", "from: z, file: a"), ("manifest: x, folder: z", "from: x, file: z/a"),
  ]) func aNewcomerDoesNotMoveItsGroup(old: String, new: String) throws {
    let alone = try split(["z: {\(old.replacing(", after: a", with: ""))}"]).owners["z"]
    #expect(
      try split(["a: {\(new)}", "z: {\(old)}"]).owners == ["a": alone, "z": alone].compactMapValues { $0 })
  }

  /// The time limit is for work that grows with the square of the jobs.
  @Test(.timeLimit(.minutes(1))) func tenThousandJobsAreSplit() throws {
    let jobs = try (0..<10_000).map { number in
      let source = try Template(parsing: number % 2 == 0 ? "/in/\(number + 1)-*.csv" : "/shared/*")
      let rules = FileRules(destination: "/in/\(number)-a.csv")
      var job = Job(name: "j\(number)", work: .file(.location(source), HTTPOptions(), sha256: nil, rules))
      if number > 5000 { job.timing.after = ["j\(number - 1)"] }
      return job
    }
    #expect(Split(of: jobs, writtenPlaces: [:], in: "/", among: try shards(16)).groups.count == 2501)
  }
}
