import Formats
import Glibc
import Model
import OS
import TestSupport
import Testing

@Suite struct Listening {
  let port: Int

  init() throws { port = try freePort() }

  func get(_ path: String, _ options: String = "") throws -> (status: String, body: String) {
    let text = try shell(
      "curl -s --noproxy '*' --max-time 30 -w '%{http_code}' \(options) 127.0.0.1:\(port)\(path)")
    return (String(text.suffix(3)), String(text.dropLast(3)))
  }

  @Test func itServesWhatStatusShowsToItsOwnHostOnly() throws {
    let project = try Project("listen: \(port)\njobs: {'<b>': {run: 'false'}, ok: {run: 'true'}}")
    let agent = try project.startAgent()
    try eventually("it shows both") {
      try get("/metrics").body.contains(#"freshet_job_health{name="<b>",health="failing"} 1"#)
    }
    #expect(try get("/metrics").body.contains("freshet_agent_answering 1\n"))
    #expect(try JSON(parsing: get("/status.json").body.utf8)?["agent"]["pid"].integer == Int(agent.pid))
    #expect(try get("/").body.contains("&lt;b&gt;") && get("/?x=1").body.contains(#"http-equiv="refresh""#))
    #expect(try get("/healthz") == ("200", "ok\n") && get("/metrics", "-I").status == "200")
    for (options, status) in [
      ("-H 'Host: localhost'", "200"), ("-H 'Host: [::1]:1'", "200"),
      ("-H 'Host: evil.example:\(port)'", "403"),
      ("-H 'Host: 127.0.0.1.evil.example'", "403"), ("-H 'Host: 80'", "403"), ("-d x", "405"),
    ] {
      #expect(try get("/status.json", options).status == status, "\(options)")
    }
    #expect(try get("/../freshet.yaml", "--path-as-is").status == "404")
    try project.write("freshet.yaml", "jobs: [")
    try eventually("it tells of the config") { try get("/").body.contains("The config is invalid") }
    agent.signal(SIGTERM)
    #expect(try agent.exitCode == 0)
  }

  @Test func aTokenGuardsAllButHealth() throws {
    let project = try Project(
      "listen: \(port)\nlisten_token: ${TOKEN}\njobs: {a: {run: 'echo $TOKEN'}}", files: [".env": "TOKEN="])
    #expect(
      try project.freshet("agent").stderr.contains("`listen_token` is empty")
        && !project.has(".freshet/runs.db"))
    try project.write(".env", "TOKEN=s3:cret")
    let agent = try project.startAgent()
    for (options, status) in [
      ("", "401"), ("-H 'Authorization: Bearer s3'", "401"), ("-u s3:cret", "401"),
      ("-H 'Authorization: Basic *'", "401"),
      ("-H 'Authorization: bearer s3:cret'", "200"), ("-u anyone:s3:cret", "200"),
    ] {
      #expect(try get("/metrics", options).status == status, "\(options)")
    }
    #expect(try get("/healthz").status == "200" && get("/nothing").status == "401" && agent.isRunning)
  }

  @Test func itIsOffByDefaultAndAnAgentThatLacksItsPortRunsNothing() throws {
    let plain = try Project("jobs: {a: {run: 'true'}}")
    let agent = try plain.startAgent()
    #expect(
      try shell(
        "ls -l /proc/\(agent.pid)/fd | grep -o 'socket:.[0-9]*' | cut -c9- | grep -wcFf - /proc/net/tcp || true"
      ) == "0\n")
    let other = try Server()
    let project = try Project("listen: \(other.port)\njobs: {a: {run: touch ran}}")
    let refused = try project.freshet("agent")
    #expect(
      try refused.exitCode == 2 && refused.stderr.contains("address already in use") && !project.has("ran"))
    #expect(try project.freshet("sync").exitCode == 0)
  }

  @Test func idleClientsAndAFloodStarveNeitherHealthNorAJob() throws {
    let project = try Project("listen: \(port)\njobs: {a: {run: 'true', every: 100ms}}")
    let agent = try project.startAgent()
    try project.write(
      "flood.py",
      """
      import contextlib, socket, threading, time
      def connect():
          return socket.create_connection(("127.0.0.1", \(port)))
      def flood(path):
          while time.monotonic() < end:
              with contextlib.suppress(OSError), connect() as client:
                  client.sendall(b"GET %s HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n" % path)
      end, idle = time.monotonic() + 120, [connect() for _ in range(600)]
      for client in idle[-100:]:
          client.sendall(b"GET / HTTP/1.1\\r\\nX-Slow: ")
      for path in [b"/", b"/metrics", b"/status.json"]:
          threading.Thread(target=flood, args=[path]).start()
      print("flooding", flush=True)
      """)
    try awaitListener(at: port)
    let flood = try Child(["python3", "flood.py"], folder: project.folder)
    try eventually("the flood is on") { flood.stdout == "flooding\n" }
    let runs = try project.count("runs")
    for _ in 1...10 { #expect(try get("/healthz").status == "200") }
    try eventually("the job goes on") { try project.count("runs") >= runs + 5 }
    #expect(FileSystem.names(in: "/proc/\(agent.pid)/fd").count < 220 && flood.isRunning)
    agent.signal(SIGTERM)
    #expect(try agent.exitCode == 0)
  }

  @Test func healthEndsWhenTheAgentStopsAndItsJobsGetTheirGrace() throws {
    let project = try Project(
      "listen: \(port)\njobs: {a: {run: 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done'}}")
    let agent = try project.startAgent()
    _ = try project.pid(in: "pid")
    try project.shell("sed -i '1i stop_grace: 1h' freshet.yaml")
    try eventually("it reloads") { agent.stderr.contains("config reloaded") }
    agent.signal(SIGTERM)
    try eventually("it is unwell") {
      try get("/healthz").status == "503" && agent.stderr.contains("may run for 1h more")
    }
    try project.write("go", "")
    #expect(try agent.exitCode == 0 && project.log("SELECT state FROM runs") == [#""changed""#])
    #expect(try project.freshet("service", "print").stdout.contains("TimeoutStopSec=3620\n"))
  }
}
