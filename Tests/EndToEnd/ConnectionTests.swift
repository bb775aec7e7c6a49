import Glibc
import Model
import OS
import TestSupport
import Testing

@Suite struct WaysToConnect {
  @Test(arguments: ["agent", "sync"]) func aKillWithTheNewTokenOnItsWayLosesNothing(command: String) throws {
    let api = try TokenServer()
    let jobs = ["a", "b", "c"].map { api.job($0, more: "scope: \($0)") }
    let project = try Project(
      "jobs: {\(jobs.joined(separator: ", "))}", files: [".env": "LOGIN=refresh-token-0"])
    api.letReplies(go: false)
    let process = try project.start(command)
    try eventually("the token is spent") { api.presented.count == 1 }
    process.signal(SIGKILL)
    #expect(try process.exitCode == -9)
    let next = try project.start("sync")
    api.letReplies(go: true)
    #expect(try next.exitCode == 0 && api.presented == api.presented.indices.map { "refresh-token-\($0)" })
    #expect(try project.shell("cat data.db* .freshet/runs.db* | grep -ac -e -token- || true") == "0\n")
  }

  @Test func aClientsCertificateGoesToItsOwnOriginAlone() throws {
    let project = try Project(files: [
      "serve.py": """
      import http.server, json, ssl, threading
      class Handler(http.server.BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def do_GET(self):
              self.send_response(302 if self.path == "/away" else 200)
              self.send_header("Location", f"https://127.0.0.1:{ports[1]}/")
              body = json.dumps([bool(self.connection.getpeercert())]).encode()
              self.send_header("Content-Length", len(body))
              self.end_headers()
              self.wfile.write(body)
      class Server(http.server.ThreadingHTTPServer):
          def get_request(self):
              plain, address = self.socket.accept()
              # Closing on an unread request would send a reset, which can overtake the alert.
              held.append(plain.dup())
              return self.context.wrap_socket(plain, server_side=True), address
      ports, held = [], []
      for mode in ssl.CERT_REQUIRED, ssl.CERT_OPTIONAL:
          context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="client.pem")
          context.load_cert_chain("server.pem", "server.key")
          context.verify_mode = mode
          server = Server(("127.0.0.1", 0), Handler)
          server.context = context
          ports.append(server.server_port)
          threading.Thread(target=server.serve_forever).start()
      print(ports[0], flush=True)
      """
    ])
    try project.shell(
      """
      set -e; for n in server client; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=$n -addext subjectAltName=IP:127.0.0.1 -keyout $n.key -out $n.pem
      done; cat client.pem client.key > both.pem; openssl pkey -in client.key -aes128 -passout pass:x -out locked.key
      """)
    let server = try Child(["python3", "serve.py"], folder: project.folder)
    try eventually("it listens") { server.stdout.hasSuffix("\n") }
    func sync(_ path: String, _ keys: String) throws -> Outcome {
      try project.define(
        from: "https://127.0.0.1:\(server.stdout.trimmed)\(path)", "ca_file: server.pem, " + keys)
      return try project.sync()
    }
    #expect(
      try sync("/", "client_cert: client.pem, client_key: client.key").state == .changed
        && project.rows() == ["1"])
    #expect(try sync("/away", "client_cert: both.pem").state == .changed && project.rows() == ["0"])
    let refusal = try sync("/", "").complaint
    #expect(refusal.contains("check `client_cert`"))
    // Not even a connection that is still open hides a change of the files.
    #expect(try sync("/", "client_cert: both.pem").state.isSuccess)
    try project.shell("cat server.pem server.key > both.pem")
    #expect(try sync("/", "client_cert: both.pem").complaint.contains("check `client_cert`"))
    for key in ["locked.key", "server.key", "absent.key"] {
      #expect(try sync("/", "client_cert: client.pem, client_key: client.key").state.isSuccess)
      let outcome = try sync("/", "client_cert: client.pem, client_key: \(key)")
      #expect(outcome.summary == "failed fetch/config", "\(outcome.complaint)")
    }
  }

  @Test func aJobsProxyOverrulesTheEnvironment() throws {
    let (usual, own, origin) = (
      try Server { _ in "[1]" }, try Server { _ in "[2]" }, try Server { _ in "[3]" }
    )
    let project = try Project(from: origin.url(), "proxy: none")
    project.environment["http_proxy"] = usual.url()
    #expect(try project.freshet("sync").exitCode == 0 && project.rows() == ["3"])

    try project.define(from: origin.url(), "proxy: \"http://me:${WORD}@127.0.0.1:\(own.port)\"")
    (project.environment["no_proxy"], project.environment["WORD"]) = ("127.0.0.1", "p@ss/word")
    #expect(try project.freshet("sync").exitCode == 0 && project.rows() == ["2"])
    #expect(own.requests.map { $0.headers["proxy-authorization"] } == ["Basic bWU6cEBzcy93b3Jk"])

    own.answer(with: Server.Reply(status: 407))
    try project.define(from: "https://127.0.0.1:\(origin.port)/", "proxy: \"http://127.0.0.1:\(own.port)\"")
    #expect(try project.sync().summary == "failed fetch/auth")
    try project.define(from: origin.url(), "proxy: \"${NOTHING}\"")
    project.environment["NOTHING"] = ""
    #expect(try project.freshet("sync").exitCode == 1 && usual.requests.isEmpty && origin.requests.count == 1)
  }

  /// A cap gives a least time, which no slow machine can break.
  @Test(arguments: [
    "from: [\"URL/a\", \"URL/b\"], table: t", "from: source, folder: out",
    "from: source, folder: out, via: rclone",
  ])
  func bandwidthIsSharedByAllOfAJobsTransfers(keys: String) throws {
    let half = "[\"" + String(repeating: "x", count: 500_000) + "\"]"
    let server = try Server { _ in Server.Reply(half) }
    let project = try Project(
      "jobs: {j: {\(keys.replacing("URL", with: server.url(""))), bandwidth: 1MB/s}}",
      files: ["source/a": half, "source/b": half])
    let start = SystemClock.steady()
    #expect(try project.sync().summary == "changed +2 ~0 -0")
    #expect(SystemClock.steady() > start + TimeSpan(milliseconds: 700))
  }

  @Test func addListsATapsStreamsAndWritesItsJob() throws {
    let project = try Project(
      streams: ["public-users": #""key_properties":["id"]"#, "events": #""replication_key":"v""#], isSDK: true
    )
    try project.shell("rm freshet.yaml")
    try project.write(
      "settings.json", #"{"host":"db","port":5,"login":{"password":"hunter2-hunter2"},"note":"${"}"#)
    let add = try project.freshet("add", "--tap", "./tap", "--settings", "settings.json", "--name", "j")
    #expect(try add.exitCode == 0 && add.stdout.contains("2 streams") && add.stderr.contains("J_PASSWORD"))
    #expect(try !(project.read("freshet.yaml") + add.stdout).contains("hunter2"))
    #expect(
      try project.read("freshet.yaml").contains("public_users: {stream: public-users, delete_missing: true}"))
    project.environment["J_PASSWORD"] = "hunter2-hunter2"
    #expect(
      try project.tap(Singer.schema("public-users"), Singer.schema("events"), Singer.records("events", [1]))
        .summary == "changed +1 ~0 -0")
    #expect(try project.given("config").text == project.read("settings.json"))
    let broken = try project.freshet("add", "--tap", "echo needs a host >&2; false")
    #expect(
      try broken.exitCode == 1 && broken.stderr.contains("needs a host")
        && broken.stderr.contains("--settings"))
  }

  @Test func addWritesNoSecretOfATapAndKeepsItsTextsText() throws {
    let project = try Project(streams: ["t": ""])
    try project.shell("rm freshet.yaml")
    let plain = #""keys":["id"],"primary_keys":["id"],"token_url":"u","flag":"true","ratio":"1.5""#
    try project.write(
      "settings.json",
      #"{"auth_tokens":["hush1"],"api_keys":{"a":"hush2"},"headers":{"Authorization":"Bearer hush3","Cookie":"hush4"},"#
        + #""credentials_json":"hush5","dsn":"host=x password=hush6","c":"Uid=a;Pwd=hush7;","pat":"hush8","password":424242,"#
        + plain + "}")
    let add = try project.freshet("add", "--tap", "./tap", "--settings", "settings.json")
    let written = try project.read("freshet.yaml") + add.stdout + add.stderr
    #expect(try add.exitCode == 0 && !written.contains("hush") && !written.contains("424242"))
    for line in ["keys: [id]", "primary_keys: [id]", "token_url: u", #"flag: "true""#, #"ratio: "1.5""#] {
      #expect(written.contains(line))
    }
  }

  @Test func aPasswordInADatabasesParametersIsNotShown() throws {
    let project = try Project(
      #"jobs: {j: {from: "postgresql://u@127.0.0.1:1/d?password=hush&sslmode=require", sql: SELECT 1, table: t}}"#
    )
    let shown = try project.freshet("check").stdout
    #expect(shown.contains("sslmode=require") && !shown.contains("hush"))
  }

  @Test func derivedTablesFollowEachOther() throws {
    let project = try Project(
      """
      jobs:
        top: {sql: SELECT max(total) AS most FROM totals, table: top, after: totals}
        totals: {sql: "SELECT k, sum(n) AS total FROM sales GROUP BY k", table: totals, after: sales}
        sales: {from: sales.csv, table: sales}
      """)
    for (rows, most) in [("a,1\na,2", "3"), ("a,1\nb,9", "9")] {
      try project.write("sales.csv", "k,n\n" + rows)
      #expect(try project.freshet("sync").exitCode == 0 && project.query("SELECT * FROM top") == [most])
    }
  }
}
