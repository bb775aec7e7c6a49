import Config
import TestSupport
import Testing

@Suite struct Places {
  @Test(arguments: [
    ("table: t, database: 'mysql://u:sesame@h/d'", "SQLite file"),
    ("table: t, database: 'host=db.example.com user=u password=sesame'", "postgresql://"),
    ("table: t, database: 'connect_timeout=5 host=/run/postgresql'", "postgresql://"),
    ("table: t, database: 'Host=h;User ID=u;Password=sesame'", "postgresql://"),
    ("table: t, database: 'service = shop'", "postgresql://"),
    ("table: t, database: 'user=u password=sesame;/a.db'", "postgresql://"),
    ("table: t, database: host=/run/postgresql", "postgresql://"),
    ("table: t, database: ':memory:'", "SQLite file"),
    ("table: t, database: w.duckdb", "not a .duckdb"), ("table: t, database: '${date:%F}.db'", "placeholder"),
    ("folder: 'host:/backup', unpack: true", "on this machine"),
    ("folder: 'h:x', via: git", "on this machine"),
    ("folder: 's3://bucket'", "can't be pushed"), ("folder: 'h:/${date:%F}'", "placeholder"),
    ("file: 's3://b/k'", "on this machine"), ("file: 'a-${file:name}'", "placeholder"),
    ("folder: $HOME/a", "placeholder"),
    ("file: freshet.yaml", "the config"), ("file: .env", "the env file"),
    ("file: .freshet/a", "the state folder"),
    ("folder: .freshet", "the state folder"), ("table: t, database: .freshet/runs.db", "runs.db"),
    ("file: other.db-wal", "the database of `b`"), ("file: kept/x", "what `c` keeps"),
    ("table: t, database: other.db-journal", "the database of `b`"),
  ])
  func thatAreNotWhatWasMeantAreRefused(keys: String, wording: String) {
    let found = problems(
      "jobs:\n  a: {from: /in, \(keys)}\n  b: {from: x, table: t, database: other.db}\n  c: {from: x, file: kept}"
    )
    #expect(found.count == 1 && found[0].hasPrefix("f:2: ") && found[0].contains(wording), "\(found)")
    #expect(!found.joined().contains("sesame"))
  }

  @Test func theSameHoldsForTheStateAndForAFilesSource() {
    #expect(problems("state: '${S}'\njobs:").joined().contains("${S} is not set"))
    #expect(problems("jobs: {a: {from: 'host:/f', file: f}}").joined().contains("only with `folder`"))
  }

  @Test(arguments: [
    "from: x, file: './a:b'", "from: x, file: 'at-12:30.csv'", "from: 'a-${date:%F}', file: f",
    "from: './h:f', file: f",
    "from: x, table: t, database: host=web1/data.db", "from: x, table: t, database: year=2024/data",
    "from: x, table: t, database: ./host=db user=me", "from: x, table: t, database: host=web1/year=2024/data",
    "from: x, table: t, database: user=me/my store.s3db",
    "from: x, table: t, database: .freshet/data.db", "from: 'host:/d', folder: .", "manifest: m, folder: .",
  ])
  func thatAreOnlyOddAreAllowed(keys: String) { #expect(problems("jobs: {a: {\(keys)}}") == []) }

  @Test func aSQLiteFileThatIsThereMayHaveAnyName() throws {
    let project = try Project(from: "a.json", "database: w.duckdb")
    try project.write("w.duckdb", "12345678DUCK")
    #expect(throws: ConfigError.self) { try Config.load(project.path("freshet.yaml")) }
    try project.shell("rm w.duckdb")
    try project.execute("CREATE TABLE mine (a)", in: "w.duckdb")
    #expect(try project.sync("a.json", holding: "[1]").state == .changed)
  }
}
