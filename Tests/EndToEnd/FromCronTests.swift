import Model
import OS
import TestSupport
import Testing

/// Runs the jobs of docs/cron.md as they are printed, with their hosts on loopback and their paths in a project.
@Suite struct FromCron {
  let server: Server
  let project: Project

  init() throws {
    server = try Server()
    project = try Project()
  }

  func follow(_ heading: String) throws {
    let page = try project.read(checkout + "/docs/cron.md")
    let text = try #require(
      page.cut(at: "## \(heading)\n")?.after.cut(at: "```yaml\n")?.after.cut(at: "```")?.before)
    try project.write(
      "freshet.yaml",
      text.replacing(#/https://[a-z.-]+/#, with: server.url("")).replacing(#/([ :])/(etc|srv|var)//#) {
        "\($0.1)\(project.folder)/\($0.2)/"
      })
  }

  func sync(_ job: String) throws -> Int { try project.freshet("sync", job).exitCode }

  @Test func anAPIIntoATable() throws {
    try follow("An API into a table")
    server.answer(with: #"{"rates": [{"code": "EUR", "rate": 1.5}]}"#)
    #expect(try sync("rates") == 0)
    server.answer(with: #"{"rates": [{"code": "EUR", "rate": 2.5}, {"code": "JPY", "rate": 0}]}"#)
    #expect(try sync("rates") == 1 && project.query("SELECT * FROM rates") == [#""EUR",1.5"#])
  }

  @Test func aNightlyDump() throws {
    try follow("A nightly dump")
    let postgres = try PostgresServer()
    server.answer(with: "OK")
    project.environment.merge([
      "PGHOST": "127.0.0.1", "PGPORT": "\(postgres.port)", "PGUSER": "shop",
      "PGPASSWORD": PostgresServer.password, "PING_KEY": "key",
    ]) { $1 }
    #expect(try sync("dump") == 1 && project.shell("ls -A var/backups") == "")
    let retry = try #require(
      Instant(iso: String(project.log("SELECT retry_at FROM failures")[0].dropFirst().dropLast())))
    #expect(["03", "04", "05"].contains(Zone(named: "Europe/Berlin")?.format(retry, "%H")))
    try postgres.sql("CREATE DATABASE shop")
    #expect(try sync("dump") == 0)
    #expect(
      try project.shell("cd var/backups; stat -c %a *; zgrep -c 'dump complete' shop-20??-??-??.sql.gz")
        == "600\n1\n")
    #expect(
      server.requests.map(\.path) == ["/key/dump/start", "/key/dump/fail", "/key/dump/start", "/key/dump"])
  }

  @Test func aConfigThatAServerReloads() throws {
    try follow("A config that a server reloads")
    try project.write("bin/systemctl", "#!/bin/sh\necho \"$@\" >> calls\n")
    try project.write("etc/nginx/events.conf", "events {}\n")
    try project.shell("chmod +x bin/systemctl")
    project.environment["PATH"] =
      "\(project.path("bin")):/usr/sbin:" + project.environment["PATH", default: ""]
    let good = "pid \(project.path("pid"));\nerror_log stderr;\ninclude events.conf;\n"
    server.answer(with: Server.Reply(good))
    #expect(try sync("nginx") == 0 && sync("nginx") == 0)
    server.answer(with: Server.Reply(good + "wroker_processes 2;\n"))
    let failed = try project.freshet("sync", "nginx")
    #expect(
      try failed.exitCode == 1
        && (failed.stdout + failed.stderr).contains(#"unknown directive "wroker_processes""#))
    #expect(try project.read("etc/nginx/nginx.conf") == good && project.read("calls") == "reload nginx\n")
  }

  @Test func aDeployFromGit() throws {
    try follow("A deploy from git")
    let ssh = try SSHServer()
    ssh.serve(project)
    try project.commit(
      #"printf 'all:\n\tcat page >> ../built\n' > Makefile; echo 1 > page"#, in: "srv/git/site.git")
    try project.shell("git clone -q srv/git/site.git srv/site")
    try project.commit("echo 2 > page", in: "srv/git/site.git")
    #expect(try sync("site") == 0 && sync("site") == 0)
    try project.commit("git reset -q --hard HEAD~; echo 3 > page", in: "srv/git/site.git")
    #expect(try sync("site") == 0 && project.read("srv/built") == "2\n3\n")
  }

  @Test func aCopyToAnotherMachine() throws {
    try follow("A copy to another machine")
    let ssh = try SSHServer()
    ssh.serve(project)
    try project.shell(
      "sed -i s/2222/\(ssh.port)/ freshet.yaml; mkdir -p var srv/uploads; echo 1 > srv/uploads/a")
    #expect(try sync("uploads") == 0)
    try project.shell("rm srv/uploads/a")
    #expect(try sync("uploads") == 1 && project.read("var/uploads/a") == "1\n")
  }

  @Test func anArchiveIntoAFolder() throws {
    try follow("An archive into a folder")
    try project.shell("mkdir geo-1; seq 9999 > geo-1/places; tar czf a geo-1")
    let bytes = try FileSystem.readBytes(project.path("a"))
    server.answer(with: Server.Reply(bytes: bytes))
    #expect(try sync("geo") == 0)
    server.answer(with: Server.Reply(bytes: bytes.dropLast(9)))
    #expect(try sync("geo") == 1 && project.shell("diff -r geo-1 var/lib/geo") == "")
  }
}
