import Model
import OS
import TestSupport
import Testing

@Suite struct Unpacking {
  /// Each member is `name=text`, `name->target`, `name=>original` or `name|` for a pipe.
  func pack(_ members: [String], in project: Project) throws {
    try project.write(
      "pack.py",
      """
      import io, re, sys, tarfile
      with tarfile.open("a.tar", "w") as tar:
          for member in sys.argv[1:]:
              name, sign, rest = re.split("(->|=>|=|[|])", member, maxsplit=1)
              info = tarfile.TarInfo(name)
              info.type = {"=": tarfile.REGTYPE, "->": tarfile.SYMTYPE, "=>": tarfile.LNKTYPE, "|": tarfile.FIFOTYPE}[sign]
              info.size, info.linkname = (len(rest), "") if sign == "=" else (0, rest)
              tar.addfile(info, io.BytesIO(rest.encode()))
      """)
    try project.shell("python3 pack.py " + members.map(\.quotedForShell).joined(separator: " "))
  }

  func project(_ keys: String = "delete_missing: true") throws -> Project {
    try Project("jobs: {j: {from: a.tar, unpack: true, folder: out, \(keys)}}")
  }

  @Test(arguments: [
    "tar czf a v1", "tar cJf a ./v1", "tar --zstd -cf a v1", "zip -qry a.zip v1; mv a.zip a",
    "bsdtar --format 7zip -cf a v1",
  ])
  func theFolderComesToEqualTheArchive(packer: String) throws {
    let server = try Server()
    let project = try Project(
      "jobs: {j: {from: '\(server.url("/a"))', unpack: true, strip: 1, folder: out, delete_missing: true, exclude: '*.tmp'}}",
      files: ["v1/a.csv": "a,b\n1,2\n", "v1/sub/é b": "2", "v1/run": "3", "v1/x.tmp": "4", "out/mine": "5"])
    func publish(_ script: String, as tag: String) throws {
      try project.shell("export LC_ALL=C.UTF-8; \(script); rm -f a; \(packer)")
      let bytes = try FileSystem.readBytes(project.path("a"))
      server.answer {
        $0.headers["if-none-match"] == tag
          ? Server.Reply(status: 304) : Server.Reply(bytes: bytes, headers: ["ETag": tag])
      }
    }
    try publish("chmod 4777 v1/run; ln -s ../a.csv v1/sub/link", as: #""1""#)
    #expect(
      try project.sync("j", RunOptions(isDry: true)).summary == "changed +4 ~0 -0"
        && project.shell("ls -A out") == "mine\n")
    #expect(try project.sync().summary == "changed +4 ~0 -0")
    #expect(try project.shell("stat -c %a out/run; readlink out/sub/link") == "755\n../a.csv\n")
    let again = try project.sync()
    #expect(again.state == .unchanged && again.bytes == 0)
    try project.shell("echo edited > out/a.csv; rm out/sub/link")
    #expect(try project.sync().summary == "changed +1 ~1 -0")
    try publish(
      "rm -r v1/sub v1/run; echo file > v1/sub; mkdir v1/run; : > v1/run/empty; : > v1/a.csv", as: #""2""#)
    #expect(try project.sync("j", RunOptions(isDry: true)).summary == "changed +2 ~1 -3")
    #expect(try project.sync().summary == "changed +2 ~1 -3")
    #expect(
      try project.shell("diff -r --no-dereference v1 out || true") == "Only in out: mine\nOnly in v1: x.tmp\n"
    )
  }

  @Test func twoInOneFolderDoNotUndoEachOther() throws {
    let project = try Project(
      "jobs: {j: {from: a.tar, unpack: true, folder: out}, k: {from: b.tar, unpack: true, folder: out}}")
    try pack(["same=1", "LICENSE=b"], in: project)
    try project.shell("mv a.tar b.tar")
    try pack(["same=1", "LICENSE=a"], in: project)
    #expect(try project.sync().state == .changed)
    #expect(try project.sync("k").complaint.contains("LICENSE: it would overwrite what `j` keeps"))
    try project.shell("sed -i 's/a.tar,/& exclude: LICENSE,/' freshet.yaml")
    #expect(try project.sync().state == .unchanged && project.sync("k").summary == "changed +0 ~1 -0")
  }

  @Test(arguments: [
    ["../escaped=x"], ["a/../../escaped=x"], ["/tmp/escaped=x"], ["l->.."], ["l->/etc"], ["d/l->../../x"],
    ["l->.", "m->l/.."],
    ["l->d", "l/x=1"], ["l/x=1", "l->d"], ["h=>../freshet.yaml"], ["h=>/etc/passwd"], ["pipe|"],
    ["a=1", "a=2"], ["a=1", "a/b=2"],
    [".freshet-staging/x=1"], ["mine/x=1"], [String(repeating: "x", count: 256) + "=1"],
  ])
  func nothingLandsOutsideOrBesideABadMember(members: [String]) throws {
    let project = try project()
    try project.shell("mkdir out elsewhere; ln -s ../elsewhere out/mine")
    try pack(["good=1"] + members, in: project)
    #expect(try project.sync().summary == "failed validate/data")
    #expect(try project.shell("ls -A out; ls -A elsewhere") == "mine\n" && !project.has("escaped"))
  }

  @Test func aLinkOfAnEarlierArchiveIsReplacedAndNotFollowed() throws {
    let project = try project()
    try pack(["d/x=1", "l->d", "f->d/x", "h=>d/x", "d/x=1"], in: project)
    #expect(try project.sync().summary == "changed +4 ~0 -0" && project.read("out/h") == "1")
    try pack(["d/x=1", "l/x=2", "f=1", "h->f"], in: project)
    #expect(try project.sync().state == .changed)
    #expect(
      try project.shell("cd out; find . ! -type d -printf '%p %y\n' | sort; cat d/x")
        == "./d/x f\n./f f\n./h l\n./l/x f\n1")
  }

  @Test func whatIsNoWholeArchiveChangesNothing() throws {
    let project = try project()
    try pack((1...20).map { "\($0)=old" }, in: project)
    try project.sync()
    try pack((1...20).map { "\($0)=new" }, in: project)
    for script in ["truncate -s 4096 a.tar", "echo '<html>Sign in</html>' > a.tar", ": > a.tar"] {
      try project.shell(script)
      #expect(try project.sync().summary == "failed validate/data")
    }
    try pack(["1=new"], in: project)
    #expect(try project.sync().summary == "failed persist/guard" && project.read("out/1") == "old")
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +0 ~1 -19")
  }

  @Test func whatTarHadUnpackedIsTakenOverAndClosedFoldersStayClosed() throws {
    let project = try project("strip: 1, delete_missing: true")
    try project.shell(
      "mkdir -p v/private out; echo 1 | tee v/a v/b v/private/key out/a; chmod 700 v v/private; tar cf a.tar v"
    )
    #expect(
      try project.sync().summary == "changed +2 ~0 -0"
        && project.shell("stat -c %a out/b out/private/key") == "644\n600\n")
    try project.shell("rm v/a; tar cf a.tar v")
    #expect(try project.sync().summary == "changed +0 ~0 -1")
  }

  @Test func whatStripLeavesOutIsToldOf() throws {
    let project = try project("strip: 1")
    try pack(["README=1"], in: project)
    #expect(try project.sync().summary == "failed persist/guard")
    try pack(["README=1", "v/a=1", "__MACOSX/v/._a=1"], in: project)
    #expect(try project.sync().standingWarnings?.joined().hasPrefix("README is left out") == true)
    #expect(try project.sync().standingWarnings == nil && project.shell("ls -A out") == "a\n")
    try project.shell("sed -i 's/strip: 1/strip: 1, exclude: README/' freshet.yaml")
    #expect(try project.sync().standingWarnings == [])
  }

  @Test func theProjectsOwnFilesAndTheSizeLimitHold() throws {
    let project = try Project("jobs: {j: {from: a.tar, unpack: true, folder: ., max_size: 100kB}}")
    try pack(["freshet.yaml=jobs:"], in: project)
    #expect(try project.sync().complaint.contains("the config"))
    try pack(["big=" + String(repeating: "x", count: 30_000)] + (1...9).map { "\($0)=>big" }, in: project)
    #expect(try project.sync().complaint.contains("max_size") && !project.has("big"))
  }
}
