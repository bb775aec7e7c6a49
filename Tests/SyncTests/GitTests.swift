import Model
import OS
import TestSupport
import Testing

@Suite struct Checkouts {
  let project: Project

  init() throws {
    project = try Project("jobs: {j: {from: up, via: git, folder: out}}")
    project.environment["GIT_CONFIG_GLOBAL"] = "/dev/null"
    try project.commit("echo 1 > a; mkdir d; echo 2 > 'd/é b'; ln -s d l")
  }

  func define(_ keys: String) throws {
    try project.write("freshet.yaml", "jobs: {j: {via: git, folder: out, \(keys)}}")
  }

  /// How the folder differs from the source, and from what git expects.
  var differences: String {
    get throws { try project.shell("diff -r --no-dereference -x .git up out; git -C out status --short") }
  }

  @Test func followEachCommitWithTrueCounts() throws {
    #expect(
      try project.sync("j", RunOptions(isDry: true)).summary == "changed +3 ~0 -0" && !project.has("out"))
    #expect(try project.sync().summary == "changed +3 ~0 -0" && project.sync().summary == "unchanged")
    try project.commit("rm -r a d l; mkdir a l; echo 3 > a/x; echo 4 > l/y; echo 5 > d; chmod +x d")
    #expect(try project.sync("j", RunOptions(isDry: true)).summary == "changed +3 ~0 -3")
    #expect(try project.sync().summary == "changed +3 ~0 -3" && differences == "")
    let last = try project.commit("")
    #expect(
      try project.sync().summary == "changed" && project.shell("git -C out rev-parse HEAD").trimmed == last)
    try project.commit("git checkout -q --orphan other; git branch -M main; echo 6 > d")
    #expect(try project.sync().summary == "changed +0 ~1 -0" && differences == "")
  }

  @Test func aRefIsABranchATagOrACommit() throws {
    let first = try project.commit("git tag -a -m one v1; git branch both; echo 2 > a")
    try project.commit("git tag both; echo 3 > a")
    for (ref, text) in [
      ("v1", "1"), (first, "2"), ("main", "3"), (String(first.prefix(9)), "2"), ("refs/heads/both", "1"),
    ] {
      try define("from: up, ref: '\(ref)'")
      #expect(try project.sync().state == .changed && project.read("out/a") == text + "\n")
      #expect(try project.sync().state == .unchanged)
    }
    try define("from: up, ref: v1")
    try project.shell("git -C up tag -f v1 main")
    #expect(try project.sync().state == .changed && project.read("out/a") == "3\n")
    for (ref, wording) in [
      ("both", "both a branch and a tag"), ("gone", "no branch"), ("abcdef012", "no branch"),
    ] {
      try define("from: up, ref: \(ref)")
      #expect(try project.sync().complaint.contains(wording))
    }
  }

  @Test(arguments: [
    "echo mine > a", "rm a", "chmod +x a", "echo mine > new", "mkdir new; echo mine > new/x",
    "ln -s /tmp sub",
    "echo mine > a; git add a", "echo mine > a; git -c user.name=x -c user.email=x commit -qam mine",
  ])
  func localWorkFailsAsAGuard(script: String) throws {
    try project.sync()
    try project.shell("cd out; \(script)")
    try project.commit("echo 7 > new; mkdir sub; echo 8 > sub/x")
    let before = try project.shell("ls -lR out; git -C out rev-parse HEAD")
    #expect(try project.sync().summary == "failed persist/guard" && project.sync().state == .failed)
    #expect(
      try project.shell("ls -lR out; git -C out rev-parse HEAD").lines.dropFirst(2)
        == before.lines.dropFirst(2))
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).state == .changed && differences == "")
  }

  @Test func anEditIsSeenWithNoNewCommitAndOtherFilesAreLeft() throws {
    try project.sync()
    try project.shell("echo built > out/d/built; touch out/a")
    try project.commit("rm -r d")
    #expect(try project.sync().summary == "changed +0 ~0 -1" && project.has("out/d/built"))
    try project.shell("echo mine > out/a")
    #expect(try project.sync().complaint.contains("discard: a"))
  }

  @Test(arguments: ["--skip-worktree", "--assume-unchanged"]) func anEditThatGitOverlooksIsGuardedToo(
    flag: String
  ) throws {
    try project.sync()
    try project.shell("echo mine > out/a; git -C out update-index \(flag) a")
    try project.commit("echo 1 > other")
    #expect(try project.sync().state == .changed)
    try project.commit("echo 2 > a")
    #expect(try project.sync().summary == "failed persist/guard" && project.read("out/a") == "mine\n")
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).state == .changed && differences == "")
  }

  @Test func tagsComeAlongAndACloneOrItsSourceMayBeAheadOrShallow() throws {
    try project.commit("git tag old; echo 2 > a")
    try project.shell("git clone -q up out; git -C up tag new; git clone -q --depth 1 file://$PWD/up shallow")
    try define("from: up, ref: old")
    #expect(try project.sync().state == .changed && project.read("out/a") == "1\n")
    try project.shell("rm -rf out")
    try define("from: shallow")
    #expect(try project.sync().state == .changed && project.shell("git -C out describe --tags") == "new\n")
  }

  @Test func aCloneIsTakenOverButNoOtherFolder() throws {
    try project.shell(
      "git clone -q up out; mkdir -p out/.git/hooks; printf '#!/bin/sh\\ntouch hooked' > out/.git/hooks/reference-transaction; chmod +x out/.git/hooks/*"
    )
    try project.commit("echo 2 > a")
    #expect(try project.sync().summary == "changed +0 ~1 -0" && differences == "" && !project.has("hooked"))
    try project.shell("rm -rf out/.git; echo mine > out/a")
    #expect(try project.sync().summary == "failed persist/guard" && !project.has("out/.git"))
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).state == .changed && differences == "")
  }

  @Test func aDamagedCheckoutIsNotTakenForTheRepositoryAroundIt() throws {
    try project.shell("git init -q; mkdir -p out/.git")
    #expect(try project.sync().state == .failed && project.shell("git for-each-ref") == "")
  }

  @Test func aKilledRunsLocksAndHalfOfItsCommitAreCleared() throws {
    try project.sync()
    let half = try project.commit("echo 2 > a; echo 3 > only; rm l")
    try project.shell(
      """
      cd out; git fetch -q ../up; git update-ref refs/freshet/landing/\(half) \(half); echo 2 > a; echo 3 > only; rm l
      touch .git/{index,HEAD,packed-refs,refs/freshet/fetched}.lock
      """)
    try project.commit("echo 1 > a; rm only; ln -s d l; echo 4 > last")
    #expect(try project.sync().state == .changed && differences == "")
    #expect(
      try project.shell("find out/.git -name '*.lock'; git -C out for-each-ref refs/freshet/landing") == "")
  }

  @Test func theLockOfAGitThatIsAtWorkStays() throws {
    try project.sync()
    try project.commit("echo 2 > a")
    let other = try Child(
      ["git", "-c", "alias.wait=!touch .git/index.lock; exec sleep 60", "wait"], folder: project.path("out"))
    try eventually("it has the lock") { project.has("out/.git/index.lock") }
    #expect(try project.sync().complaint.contains("index.lock") && other.isRunning)
  }

  @Test func theGuardAndTheProjectsOwnFilesHold() throws {
    try project.sync()
    try project.commit("git rm -qr .")
    #expect(try project.sync().summary == "failed persist/guard" && project.has("out/a"))
    try project.commit("echo x > .env")
    try project.write("freshet.yaml", "env_file: out/.env\njobs: {j: {from: up, via: git, folder: out}}")
    project.restart()
    #expect(
      try project.sync("j", RunOptions(allowsDelete: true)).complaint.contains("the env file")
        && !project.has("out/.env"))
  }

  @Test func whatAPlainCheckoutLacksIsToldOf() throws {
    try project.commit("echo 1 > x", in: "library")
    try project.commit("git -c protocol.file.allow=always submodule -q add ../library lib")
    #expect(
      try project.sync().standingWarnings?.joined().contains("submodules are not fetched (lib)") == true)
    #expect(try project.sync().standingWarnings == nil)
    try define("from: up, submodules: false")
    #expect(try project.sync().standingWarnings == [])
    try project.commit("echo '*.bin filter=lfs -text' > d/.gitattributes")
    try define("from: up, submodules: false, env: {GIT_CONFIG_NOSYSTEM: '1'}")
    #expect(try project.sync().complaint.contains("git-lfs"))
  }

  @Test func lineEndsThatTheAttributesForbidAreNoEdit() throws {
    try project.commit(#"printf 'a\r\n' > dos"#)
    try project.shell(
      "cd up; echo '* text' > .gitattributes; git add .gitattributes; git -c user.name=x -c user.email=x commit -qm text"
    )
    try project.sync()
    try project.shell("touch out/dos")
    #expect(try project.sync().summary == "unchanged")
  }

  @Test func filesFollowTheirAttributesAsInAFreshClone() throws {
    var fresh: String {
      get throws {
        try project.shell(
          "rm -rf new; git clone -q up new; diff -r -x .git new out; git -C out status --short")
      }
    }
    try project.sync()
    try project.commit("echo '[ab] text eol=crlf' > .gitattributes; echo 3 > b")
    #expect(try project.sync("j", RunOptions(isDry: true)).summary == "changed +2 ~1 -0")
    #expect(
      try project.sync().summary == "changed +2 ~1 -0" && project.read("out/b") == "3\r\n" && fresh == "")
    try project.commit("echo '* text=auto' > .gitattributes")
    #expect(try project.sync().summary == "changed +0 ~3 -0" && fresh == "")
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")

    // A run is killed when it has converted one file, and its commit is taken back.
    let half = try project.commit("echo '* text eol=crlf' > .gitattributes")
    try project.shell(
      #"cd out; git fetch -q ../up; git update-ref refs/freshet/landing/\#(half) \#(half); printf '1\r\n' > a"#
    )
    try project.commit("echo '* text=auto' > .gitattributes")
    #expect(try project.sync().state == .changed && fresh == "")
  }

  @Test func pointersGiveWayToTheirContent() throws {
    project.environment["GIT_CONFIG_GLOBAL"] = project.path("gitconfig")
    project.environment["GIT_CONFIG_NOSYSTEM"] = "1"
    let lfs = "export GIT_CONFIG_GLOBAL=\(project.path("gitconfig"))"
    try project.shell("\(lfs); git lfs install --skip-repo; git init -q --bare -b main bare")
    func publish(_ script: String) throws {
      try project.shell(
        "\(lfs); cd up; \(script); git add -A; git -c user.name=x -c user.email=x commit -qm x; git push -q file://\(project.path("bare")) main"
      )
    }
    try publish("git lfs track '*.bin'; seq 1000 > a.bin")
    try project.shell("\(lfs); GIT_LFS_SKIP_SMUDGE=1 git clone -q file://$PWD/bare out")
    try define("from: 'file://\(project.path("bare"))'")
    #expect(try project.sync().summary == "changed +0 ~1 -0")
    try publish("git lfs track '*.dat'; seq 2000 > b.dat")
    #expect(try project.sync().summary == "changed +1 ~1 -0")
    #expect(try project.shell("\(lfs); diff -r -x .git up out; git -C out status --short") == "")
  }

  @Test func aLoginIsSentButNeverAskedForOrStored() throws {
    try project.shell("git -C up update-server-info")
    let folder = project.path("up/.git")
    let server = try Server { request in
      guard request.headers["authorization"] == "Basic bWU6cEBzcy93MHJk" else {
        return Server.Reply(status: 401, headers: ["WWW-Authenticate": "Basic realm=x"])
      }
      return (try? FileSystem.readBytes(folder + request.path)).map { Server.Reply(bytes: $0) }
        ?? Server.Reply(status: 404)
    }
    try project.write("ask", "#!/bin/sh\ntouch \(project.path("asked"))\n")
    try project.shell("chmod +x ask; echo TOKEN=p@ss/w0rd > .env")
    project.environment["GIT_ASKPASS"] = project.path("ask")
    project.environment["SSH_ASKPASS"] = project.path("ask")
    try define("from: '\(server.url())'")
    #expect(try project.sync().summary == "failed fetch/auth" && !project.has("asked") && !project.has("out"))
    try define("from: 'http://me:${TOKEN}@127.0.0.1:\(server.port)/'")
    #expect(try project.sync().state == .changed && project.shell("grep -rl w0rd out || true") == "")
  }

  @Test func overSSHAnUnknownHostFailsAtOnce() throws {
    let server = try SSHServer()
    server.serve(project)
    try define("from: 'git@host:\(project.path("up"))'")
    #expect(try project.sync().state == .changed && differences == "")
    try server.home.shell(": > known_hosts")
    #expect(try project.sync().summary == "failed fetch/auth")
  }
}
