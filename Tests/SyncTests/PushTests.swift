import Model
import OS
import TestSupport
import Testing

@Suite struct Pushes {
  /// Starts a server for the project's `far` folder, and returns the job's keys for `far/site`.
  func remote(_ way: String, in project: Project) throws -> (keys: String, server: AnyObject) {
    try project.shell("mkdir -p far")
    guard way == "rclone serve" else {
      let server = try SSHServer()
      let (home, site) = (server.home, project.path("far/site"))
      return (
        way == "rsync"
          ? "folder: 'host:\(site)', args: [-avz, -e, '\(home.path("bin/ssh")) -p \(server.port)']"
          : "via: rclone, folder: ':sftp:\(site)', args: [--sftp-host, 127.0.0.1, --sftp-port=\(server.port), --sftp-user, \(try shell("id -un").trimmed), --sftp-key-file, \(home.path("key"))]",
        server
      )
    }
    let port = try freePort()
    let server = try Child(
      ["rclone", "serve", "webdav", "--addr=127.0.0.1:\(port)", "--dir-cache-time=0s", "far"],
      folder: project.folder)
    try awaitListener(at: port)
    return ("via: rclone, folder: \":webdav,url='http://127.0.0.1:\(port)':site\"", server)
  }

  @Test(arguments: ["rsync", "rclone over sftp", "rclone serve"])
  func haveTrueCountsAndTheGuard(way: String) throws {
    let project = try Project(files: [
      "in/a": "1", "in/sub/b c": "2", "in/-d": "3", "in/f.tmp": "5", "in/.freshet-1.part": "6",
    ])
    let (keys, server) = try remote(way, in: project)
    try project.shell("find in -type f -exec touch -d '1 hour ago' {} +")
    try project.write(
      "freshet.yaml", "jobs: {j: {from: in, \(keys), delete_missing: true, exclude: '*.tmp'}}")
    #expect(
      try project.sync("j", RunOptions(isDry: true)).summary == "changed +3 ~0 -0" && !project.has("far/site")
    )
    #expect(
      try project.sync().summary == "changed +3 ~0 -0"
        && project.tree("far/site") == ["-d=3", "a=1", "sub/b c=2"])
    #expect(try project.sync().summary == "unchanged")
    // The edit keeps the size, and comes after the upload by any clock.
    try project.shell(
      "printf 9 > in/a; printf 6 > in/g; rm -r in/sub; printf mine > far/site/h.tmp; touch -d '1 minute ago' in/a; touch -d '2 minutes ago' far/site/a"
    )
    #expect(try project.sync().summary == "changed +1 ~1 -1")
    #expect(try project.tree("far/site") == ["-d=3", "a=9", "g=6", "h.tmp=mine"])
    try project.shell("rm -r in; mkdir in")
    #expect(try project.sync().summary == "failed persist/guard" && project.has("far/site/a"))
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +0 ~0 -3")
    #expect(try project.sync().warnings.joined().contains("no files to mirror"))
    withExtendedLifetime(server) {}
  }

  @Test(arguments: ["rsync", "rclone over sftp"])
  func leaveWhatWasThereAndKeepSecretsHome(way: String) throws {
    let project = try Project(files: ["site/a": "1", "site/.env": "KEY=1", "far/site/theirs": "2"])
    let (keys, server) = try remote(way, in: project)
    try project.write(
      "freshet.yaml", "env_file: site/.env\njobs: {j: {from: site, \(keys), delete_missing: true}}")
    #expect(try project.sync().complaint.contains("which freshet didn't make: theirs"))
    let outcome = try project.sync("j", RunOptions(allowsDelete: true))
    #expect(
      try outcome.warnings.joined().hasPrefix(".env is left out") && project.tree("far/site") == ["a=1"])
    try project.shell("printf 7 > far/site/a; touch -r site/a far/site/a")
    #expect(
      try project.sync("j", RunOptions(isFull: true)).summary == "changed +0 ~1 -0"
        && project.read("far/site/a") == "1")
    withExtendedLifetime(server) {}
  }

  @Test(arguments: ["rsync", "rclone over sftp"])
  func followNoLinkToASecretAndLetAFolderBecomeAFile(way: String) throws {
    let project = try Project(files: [
      "in/d/e/a": "1", "in/big": "12345", "keys/.env": "KEY=1", "keys/b": "2",
    ])
    let (keys, server) = try remote(way, in: project)
    try project.shell("ln -s ../keys/.env in/env; ln -s ../keys in/keys")
    try project.write(
      "freshet.yaml",
      "env_file: keys/.env\njobs: {j: {from: in, delete_missing: true, \(keys.replacing("args: [", with: "args: [-L, --max-size, 3b, "))}}"
    )
    #expect(
      try project.sync().warnings.joined().contains("the env file")
        && project.tree("far/site") == ["d/e/a=1", "keys/b=2"])
    try project.shell("rm -r in/d; echo 3 > in/d")
    #expect(try project.sync().summary == "changed +1 ~0 -1" && project.read("far/site/d") == "3\n")
    withExtendedLifetime(server) {}
  }

  @Test func rsyncCountsAndGuardsAFileInAFoldersWay() throws {
    let project = try Project(files: ["in/lib/sub/a": "1", "in/new/b": "2", "far/site/lib": "theirs"])
    let (keys, server) = try remote("rsync", in: project)
    try project.write("freshet.yaml", "jobs: {j: {from: in, \(keys)}}")
    #expect(try project.sync().complaint.contains("didn't make: lib"))
    #expect(try project.tree("far/site") == ["lib=theirs"])
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +2 ~0 -1")
    withExtendedLifetime(server) {}
  }

  @Test(arguments: [
    "via: rclone, folder: ':alias:', args: [--alias-remote, one]",
    "via: rclone, folder: ':alias:', env: {RCLONE_ALIAS_REMOTE: one}", "folder: link",
  ])
  func theGuardKnowsAnotherPlaceBehindTheSameFolder(keys: String) throws {
    let project = try Project(
      "jobs: {j: {from: in, delete_missing: true, \(keys)}}", files: ["in/a": "1", "two/theirs": "2"])
    try project.shell("mkdir one; ln -s one link")
    #expect(try project.sync().summary == "changed +1 ~0 -0")
    try project.shell("sed -i 's/ one/ two/' freshet.yaml; ln -sfn two link")
    #expect(try project.sync().complaint.contains("didn't make: theirs"))
  }

  @Test(arguments: ["rclone over sftp", "rclone serve"])
  func anEditThatTheRemotesTimesHideIsSent(way: String) throws {
    let project = try Project(files: ["in/a": "1", "in/b": "1"])
    let (keys, server) = try remote(way, in: project)
    try project.write("freshet.yaml", "jobs: {j: {from: in, \(keys)}}")
    try project.shell("touch -d '2020-01-01 10:00:00.1' in/*")
    #expect(try project.sync().summary == "changed +2 ~0 -0")
    for (text, time) in [("2", "10:00:00.4"), ("3", "09:00")] {
      try project.shell("printf \(text) > in/a; touch -d '2020-01-01 \(time)' in/a")
      #expect(try project.sync("j", RunOptions(isDry: true)).summary == "changed +0 ~1 -0")
      #expect(try project.sync().summary == "changed +0 ~1 -0" && project.read("far/site/a") == text)
      project.environment["TZ"] = "Asia/Kolkata"
      project.restart()
      #expect(try project.sync().summary == "unchanged")
    }
    withExtendedLifetime(server) {}
  }

  @Test(arguments: [false, true]) func soIsOneAtASourceWithNoTimesOrWithOtherArguments(isPush: Bool) throws {
    let (from, to) = isPush ? ("near", "far/site") : ("far/site", "near")
    let project = try Project(files: [from + "/a": "1"])
    let (keys, server) = try remote("rclone serve", in: project)
    let ends = isPush ? "from: near, \(keys)" : "folder: near, \(keys.replacing("folder:", with: "from:"))"
    for (year, arguments) in [(2020, "--transfers=2"), (2021, "--transfers=2"), (2019, "--checksum")] {
      try project.write("freshet.yaml", "jobs: {j: {\(ends), args: [\(arguments)]}}")
      try project.shell("printf \(year) > \(from)/a; touch -d \(year)-01-01 \(from)/a")
      #expect(try project.sync().state == .changed && project.read(to + "/a") == "\(year)")
      #expect(try project.sync().state == .unchanged)
    }
    withExtendedLifetime(server) {}
  }

  @Test(arguments: ["rclone over sftp", "rclone serve"])
  func aSecondEditWithinTheSecondIsFetched(way: String) throws {
    let project = try Project(files: ["far/site/a": "1", "far/site/b": "1"])
    let (keys, server) = try remote(way, in: project)
    // Dates the files as the job starts to list them, however slow this machine is.
    let real = try shell("command -v rclone").trimmed
    try project.write(
      "bin/rclone",
      "#!/bin/sh\ntest $1 = lsjson && ! test -e then && touch then && touch -r then far/site/*\nexec \(real) \"$@\"\n"
    )
    try project.shell("chmod +x bin/rclone")
    try project.write(
      "freshet.yaml",
      "jobs: {j: {folder: near, \(keys.replacing("folder:", with: "from:")), env: {PATH: '\(project.path("bin")):/usr/bin:/bin'}}}"
    )
    #expect(try project.sync().summary == "changed +2 ~0 -0")
    try project.shell("printf 2 > far/site/a; touch -r then far/site/a")
    #expect(try project.sync("j", RunOptions(isDry: true)).summary == "changed +0 ~1 -0")
    #expect(try project.sync().summary == "changed +0 ~1 -0" && project.read("near/a") == "2")
    #expect(try project.sync().summary == "unchanged")
    withExtendedLifetime(server) {}
  }

  @Test(arguments: [false, true]) func withNoTimesContentsSettleWhatNoNoteDoes(isPush: Bool) throws {
    let (from, to) = isPush ? ("near", "far/site") : ("far/site", "near")
    let project = try Project(files: [from + "/a": "1", from + "/b": "1", to + "/a": "0", to + "/b": "1"])
    let (keys, server) = try remote("rclone serve", in: project)
    let ends = isPush ? "from: near, \(keys)" : "folder: near, \(keys.replacing("folder:", with: "from:"))"
    try project.write("freshet.yaml", "jobs: {j: {\(ends)}}")
    try project.shell("touch -d 2020-01-01 \(from)/*")
    #expect(try project.sync().summary == "changed +0 ~1 -0" && project.read(to + "/a") == "1")
    if !isPush {
      try project.write("near/b", "0")
      #expect(try project.sync().summary == "changed +0 ~1 -0" && project.read("near/b") == "1")
    }
    // Nothing tells of this edit, so an ordinary run, which downloads no file again, can't see it.
    try project.shell("printf 2 > \(from)/b; touch -d 2020-01-01 \(from)/b")
    #expect(try project.sync().summary == "unchanged")
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "changed +0 ~1 -0")
    #expect(try project.read(to + "/b") == "2")
    withExtendedLifetime(server) {}
  }

  @Test(arguments: ["args: [-u]", "env: {RCLONE_UPDATE: 'true'}"])
  func aJobThatSparesNewerFilesIsTakenAtItsWord(setting: String) throws {
    let project = try Project(files: ["in/a": "1"])
    let (keys, server) = try remote("rclone serve", in: project)
    try project.write("freshet.yaml", "jobs: {j: {from: in, \(keys), \(setting)}}")
    try project.shell("touch -d 2020-01-01 in/a")
    try project.sync()
    try project.shell("printf 2 > in/a; touch -d 2021-01-01 in/a; printf theirs > far/site/a")
    #expect(try project.sync().summary == "unchanged" && project.read("far/site/a") == "theirs")
    withExtendedLifetime(server) {}
  }

  @Test func aFileFromTheFutureIsPushedOnceAndAnOldCopyIsReplaced() throws {
    let project = try Project(files: ["in/a": "1", "in/b": "1"])
    let (keys, server) = try remote("rclone serve", in: project)
    try project.write("freshet.yaml", "jobs: {j: {from: in, \(keys)}}")
    try project.shell("touch -d tomorrow in/a")
    try project.sync()
    try project.shell("printf 0 > far/site/b; touch -d 2020-01-01 far/site/b")
    #expect(try project.sync().summary == "changed +0 ~1 -0" && project.read("far/site/b") == "1")
    withExtendedLifetime(server) {}
  }

  @Test func anotherSourceIsComparedAndOddNamesAreFetchedOnce() throws {
    let names = ["plain", "Icon\r", "a\tb", "c␊d"]
    let project = try Project(files: [:])
    for name in names {
      for (site, text) in [("site", "1"), ("site2", "2")] { try project.write("far/\(site)/\(name)", text) }
    }
    let (keys, server) = try remote("rclone serve", in: project)
    try project.shell("touch -d 2020-01-01 far/*/*")
    for (site, text, summary) in [("site", "1", "changed +4 ~0 -0"), ("site2", "2", "changed +0 ~4 -0")] {
      let from = keys.replacing("folder:", with: "from:").replacing(":site", with: ":" + site)
      try project.write("freshet.yaml", "jobs: {j: {folder: near, \(from)}}")
      #expect(
        try project.sync().summary == summary && names.allSatisfy { try project.read("near/" + $0) == text })
      #expect(try project.sync("j", RunOptions(isDry: true)).summary == "unchanged")
    }
    withExtendedLifetime(server) {}
  }

  @Test func soIsTheOldVersionAfterAPushThatBrokeOff() throws {
    let project = try Project(files: ["in/a": "1"])
    let (keys, server) = try remote("rclone serve", in: project)
    let real = try shell("command -v rclone").trimmed
    // It sends the file, and dies before it has said so.
    try project.write(
      "bin/rclone",
      "#!/bin/sh\ncase \"$*\" in *--verbose*) test -e die && { \(real) \"$@\" 2>/dev/null; exit 9; } ;; esac\nexec \(real) \"$@\"\n"
    )
    try project.write(
      "freshet.yaml", "jobs: {j: {from: in, \(keys), env: {PATH: '\(project.path("bin")):/usr/bin:/bin'}}}")
    try project.shell("chmod +x bin/rclone; touch -d 2020-01-01 in/a; cp -a in/a old")
    try project.sync()
    try project.shell("printf 2 > in/a; touch die")
    #expect(try project.sync().state == .failed && project.read("far/site/a") == "2")
    try project.shell("cp -a old in/a; rm die")
    #expect(try project.sync().state == .changed && project.read("far/site/a") == "1")
    withExtendedLifetime(server) {}
  }

  @Test func aDryRunThatTheEnvironmentAsksForIsNoSuccess() throws {
    let project = try Project(
      "jobs: {j: {from: in, folder: out, via: rclone, env: {RCLONE_DRY_RUN: 'true'}}}", files: ["in/a": "1"])
    #expect(try project.sync().summary == "failed persist/config")
  }

  @Test func rcloneTellsOfTheLinksThatItLeavesOut() throws {
    let project = try Project(files: ["in/a": "1"])
    let (keys, server) = try remote("rclone serve", in: project)
    try project.shell("ln -s a in/link")
    try project.write("freshet.yaml", "jobs: {j: {from: in, \(keys)}}")
    #expect(try project.sync().warnings.joined().hasPrefix("link is left out"))
    try project.write("freshet.yaml", "jobs: {j: {from: in, \(keys), args: [-L]}}")
    #expect(try project.sync().warnings == [] && project.read("far/site/link") == "1")
    withExtendedLifetime(server) {}
  }

  @Test func aRefusedKeyAndAServerThatIsDownAreToldApart() throws {
    let project = try Project("jobs: {j: {from: in, folder: 'host:/nowhere'}}", files: ["in/a": "1"])
    let server = try SSHServer()
    server.serve(project)
    try server.home.shell(": > key.pub")
    #expect(try project.sync().summary == "failed fetch/auth")
    try server.home.shell("sed -i 's/^Port.*/Port \(try freePort())/' ssh_config")
    #expect(try project.sync().summary == "failed fetch/network")
  }
}
