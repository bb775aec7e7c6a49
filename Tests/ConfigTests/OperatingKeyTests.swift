import Config
import Model
import OS
import TestSupport
import Testing

private func mistakes(in project: Project) -> [String] {
  do {
    _ = try Config.load(project.path("freshet.yaml"))
    return []
  } catch {
    return error.lines(from: project.folder)
  }
}

@Suite struct Includes {
  @Test func addJobsWithTheMainDefaultsAndPaths() throws {
    let project = try Project(
      "include: [jobs.d/*.yaml, '*.yaml', jobs.d/a.yaml]\ntimezone: Asia/Tokyo\ndefaults: {every: 9s}\njobs: {m: {run: x, after: b}}",
      files: [
        "jobs.d/b.yaml": "jobs: {b: {from: x, file: out, timezone: null}}", "jobs.d/c.yaml": "# none yet\n",
        "jobs.d/a.yaml": "x-one: &one {run: x}\njobs: {a: *one}", "jobs.d/a.yaml~": "junk",
      ])
    let config = try Config.load(project.path("freshet.yaml"))
    #expect(
      config.jobs.map(\.name) == ["m", "a", "b"] && config.jobs[2].work.destination == project.path("out"))
    #expect(config.jobs.map(\.timing.zone?.name) == ["Asia/Tokyo", "Asia/Tokyo", nil])
    #expect(config.jobs.allSatisfy { $0.timing.longestGap == .seconds(9) } && !config.files.haveChanged)
    try project.write("jobs.d/d.yaml", "")
    #expect(config.files.haveChanged)
  }

  @Test func eachMistakeNamesItsOwnFile() throws {
    let project = try Project(
      "include: d/*.yaml\ndefaults:\n  timeout: soon\njobs:\n  a: {run: x}",
      files: [
        "d/1.yaml": "jobs:\n\n  a: {run: x}\n  b: {run: x, evry: 1m}\n  c: {run: x, after: nobody}",
        "d/2.yaml": "jobs: [\n",
        "d/3.yaml": "defaults: {}\njobs:\n  e: {from: x, file: d/new.yaml}\n  f: {from: /x, folder: d}",
        "d/4.yaml": "g: {run: x}",
      ])
    let found = mistakes(in: project)
    let expected = [
      "freshet.yaml:3: `timeout`", "d/1.yaml:3: `a` is already a job, at freshet.yaml:5",
      "d/1.yaml:4: unknown key `evry`",
      "d/1.yaml:5: `after`", "d/2.yaml:2: ", "d/3.yaml:1: unknown key `defaults`; it belongs in freshet.yaml",
      "d/3.yaml:3: `e` takes d/new.yaml", "d/3.yaml:4: `f` could write files that `include` reads",
      "d/4.yaml:1: there is no `jobs`",
    ]
    #expect(found.count == expected.count && zip(found, expected).allSatisfy { $0.hasPrefix($1) }, "\(found)")
  }

  @Test(arguments: [("gone.yaml", "isn't there"), ("gone/*.yaml", "isn't there"), ("d", "names a folder")])
  func whatIsMissingIsNoEmptyList(pattern: String, wording: String) throws {
    let project = try Project("include: '\(pattern)'", files: ["d/x": ""])
    #expect(mistakes(in: project).joined().contains(wording))
  }

  @Test func noManifestCanAddOne() throws {
    let project = try Project(
      "include: d/*.yaml\njobs: {j: {manifest: m.json, folder: .}}",
      files: ["d/x": "", "m.json": #"{"d/evil.yaml": "in"}"#, "in": "jobs: {}"])
    #expect(try project.sync().complaint.contains("`include`") && !project.has("d/evil.yaml"))
  }
}

@Suite struct OperatingKeys {
  @Test(arguments: [
    ("timezone: Asia/Tokio", "time zone"), ("timezone: ../zoneinfo/UTC", "time zone"),
    ("timezone: Europe", "time zone"),
    ("listen: 0.0.0.0:9464", "needs `listen_token`"), ("listen: '[::]:9464'", "needs `listen_token`"),
    ("listen: ':9464'", "a port"), ("listen: 70000", "a port"), ("listen: example.com:80", "a port"),
    ("listen_token: x", "needs `listen`"), ("state_group: no-such-group", "a group"),
    ("stop_grace: soon", "a duration"),
  ])
  func atTheTopAreChecked(line: String, wording: String) {
    let found = problems("\(line)\njobs: {a: {run: x}}")
    #expect(found.count == 1 && found[0].contains(wording), "\(found)")
  }

  @Test(arguments: [
    ("run: x, cron: '0 12 * * *', window: 22:00-06:00", "never run"), ("run: x, window: 8-18", "22:00-06:00"),
    ("run: x, file: 'b-$(date +%F)'", "${date:%F}"),
    ("run: x, file: f, validate: [jq, $FRESHET_FILE]", "no shell"),
    (#"run: x, table: t, validate: "SELECT '${date:%F}'""#, "placeholder"),
    ("run: x, file: '${date:%F}'}, b: {run: x, file: '${date:%Y-%m-%d}'", "as `a` does"),
    ("run: x, ping: hc", "http"), ("run: x, validate: y", "applies only"),
    ("run: x, file: f, mode: rw", "octal"),
    ("run: x, file: f, mode: '0980'", "octal"), ("run: x, file: f, owner: 'a:'", "a user"),
    ("from: /a, folder: b, mode: '0644'", "--chmod"), ("from: /a, folder: b, strip: 1", "`unpack`"),
    ("from: /a, folder: b, ref: main", "via: git"), ("from: /a, folder: b, via: git, ref: --all", "a branch"),
    ("from: /a, folder: b, via: git, submodules: true", "only be false"),
    ("from: /a, folder: b, via: git, delete_missing: false", "can't be off"),
    ("from: /a, folder: b, via: git, exclude: x", "applies only"),
    ("from: 'h:a', folder: 'i:b'", "both on other"),
  ])
  func ofJobsAreChecked(keys: String, wording: String) {
    let found = problems("jobs: {a: {\(keys)}}")
    #expect(found.count == 1 && found[0].contains(wording), "\(found)")
  }

  @Test(arguments: [
    "--delete", "--del", "--delete-excluded", "--remove-source-files", "--max-delete=9999", "--force",
    "--ignore-errors",
    "-avn", "-q", "--exclude, x", "-f, '- x'", "-C", "-R", "-K", "--inplace", "-P", "-M--delete",
    "--out-format=x", "/etc",
    "--, x", "-e", "-e, ssh, extra", "-e, 'ssh ${KEY}'", "--no-recursive", "--backup-dir=old",
  ])
  func rsyncArgumentsThatGetRoundTheGuardAreRefused(words: String) {
    #expect(problems("jobs: {a: {from: /a, folder: b, args: [\(words)]}}").joined().contains("`args`"))
  }

  @Test(arguments: [
    "--delete-excluded", "--max-delete, 5", "--filter-from=f", "-n", "-cq", "--log-file, x",
    "--use_json_log=false", "--rc",
    "--max-depth=1", "--", "purge", "--transfers=2, x",
  ])
  func soAreRclones(words: String) {
    #expect(
      problems("jobs: {a: {from: /a, folder: b, via: rclone, args: [\(words)]}}").joined().contains("`args`"))
  }

  @Test(arguments: [
    "args: [-avz, -e, 'ssh -p 2222', --chmod=F644, --port, 874, -zessh]",
    "args: [--rsync-path, '--delete is only a word here']",
    "via: rclone, args: [--transfers, 8, --fast-list, --s3-acl=private, -L]",
  ])
  func othersPass(keys: String) { #expect(problems("jobs: {a: {from: /a, folder: 'h:b', \(keys)}}") == []) }

  @Test func aDefaultFileLeavesABareCommandBare() throws {
    #expect(
      try parse("defaults: {file: f}\njobs: {a: {from: x}, b: {run: x}}").jobs.map(\.work.destination) == [
        "/project/f", nil,
      ])
  }

  @Test func aPlacesVariableFailsOnlyItsOwnJob() throws {
    let project = try Project(
      """
      state: ${OUT}/state
      jobs:
        j: {from: in.csv, table: t, database: "${OUT}/a.db"}
        unset: {from: ., folder: "${NO_SUCH_PLACE}"}
        empty: {from: in.csv, file: "${EMPTY}/in.csv"}
      """, files: [".env": "OUT=there\nEMPTY=", "in.csv": "a\n1\n"])
    #expect(try project.sync().state == .changed && project.has("there/a.db"))
    #expect(Config.stateFolder(ofConfigAt: project.path("freshet.yaml")) == project.path("there/state"))
    #expect(try project.sync("unset").complaint.hasPrefix("${NO_SUCH_PLACE} is not set"))
    #expect(try project.sync("empty").complaint.hasPrefix("${EMPTY} is empty"))
    try project.write(".env", "OUT=mysql://u:sesame@h")
    #expect(mistakes(in: project).count == 2 && !mistakes(in: project).joined().contains("sesame"))
  }
}
