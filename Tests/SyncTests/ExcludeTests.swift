import Model
import TestSupport
import Testing

@Suite struct Excludes {
  static let names = [
    ".env", "f1", "a", "fd/f2", "fd/a", "o/f3", "o/.env", "o/p/q/a.tmp", "o/a.tmp", "{a,f1}", "o/p/b c",
  ]

  @Test(arguments: [
    "['**/.env']", "['+ f*', '*']", "['- *.tmp']", "['{a,f1}']", "['+ */', '+ *.tmp', '*']", "['o/**/*.tmp']",
    "['/a', 'p/']",
    "['+ /o/***', '*']", "[a, '!', f1]", "['o/*']", "['[!a-e]?', '[[:alpha:]] c']", "['p/**']",
    "['o**a*p', 'a/']", "['*/a']",
    "['/**/a', '\\.env', 'f\\d*']",
  ])
  func meanTheSameEverywhereAsToRsync(patterns: String) throws {
    let project = try Project(
      """
      defaults: {exclude: \(patterns), delete_missing: true, max_delete: 100%}
      jobs:
        rsync: {from: in, folder: rsync}
        rclone: {from: in, folder: rclone, via: rclone}
        manifest: {manifest: list, folder: manifest}
      """, files: Dictionary(uniqueKeysWithValues: Excludes.names.map { ("in/" + $0, "1") }))
    try project.write("list", JSON.object(Excludes.names.map { JSON.Member($0, ("in/" + $0).json) }).text)
    let options = patterns.dropFirst().dropLast().split(separator: ", ").map { "--exclude=\($0)" }
    try project.shell("rsync -r \(options.joined(separator: " ")) in/ wanted/")
    let wanted = try project.tree("wanted")
    for job in ["rsync", "rclone", "manifest"] {
      #expect(try project.sync(job).state.isSuccess && project.tree(job) == wanted, "\(job)")
    }
    try project.shell("cp -r in/. rsync; cp -r in/. rclone; rm -r in; mkdir in")
    for job in ["rsync", "rclone"] {
      try project.sync(job)
      #expect(
        try Set(project.tree(job)) == Set(Excludes.names.map { $0 + "=1" }).subtracting(wanted), "\(job)")
    }
  }

  @Test(arguments: ["rsync", "rclone"]) func aSourceWithNoFilesWarnsUntilThatIsSettled(tool: String) throws {
    let keys = "via: \(tool), from: in, folder: out"
    let project = try Project(job: keys)
    try project.shell("mkdir -p in/empty")
    for _ in 1...2 {
      #expect(try project.sync().standingWarnings?.first?.contains("`max_delete: 100%`") == true)
    }
    try project.write("freshet.yaml", "jobs: {j: {\(keys), strict: true}}")
    #expect(try project.sync().summary == "failed validate/data")
    try project.write("freshet.yaml", "jobs: {j: {\(keys), max_delete: 100%}}")
    #expect(try project.sync().standingWarnings == [])
    try project.write("freshet.yaml", "jobs: {j: {\(keys)}}")
    for _ in 1...2 { #expect(try project.sync("in/a", holding: "1").standingWarnings == []) }
  }
}
