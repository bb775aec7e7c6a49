import Model
import OS
import TestSupport
import Testing

@Suite struct Archives {
  static let packings = [
    "zip -q - a.csv | cat", "zip -q b.zip a.csv; cat b.zip", "zip -q0 -fz b.zip a.csv; cat b.zip",
    "tar c a.csv",
    "tar cz a.csv", "tar cJ a.csv", "tar c --zstd a.csv", "bsdtar --format 7zip -cf b.7z a.csv; cat b.7z",
    "xz < a.csv",
    "bzip2 < a.csv", "zstd < a.csv", "gzip < a.csv | gzip", "gzip -k a.csv; zip -q b.zip a.csv.gz; cat b.zip",
    "(head -1 a.csv | xz; tail -n +2 a.csv | xz)", "(head -1 a.csv | bzip2; tail -n +2 a.csv | bzip2)",
    "(head -1 a.csv | zstd; tail -n +2 a.csv | zstd)",
  ]

  func project(packing: String, _ keys: String = "") throws -> Project {
    let project = try Project(from: "b", keys)
    try project.write("a.csv", "id,square\n" + (1...500).map { "\($0),\($0 * $0)\n" }.joined())
    try project.shell("{ \(packing); } > b")
    return project
  }

  @Test(arguments: packings) func oneFileNeedsNoMember(packing: String) throws {
    let project = try project(packing: packing)
    #expect(try project.sync().summary == "changed +500 ~0 -0")
    #expect(try project.query("SELECT sum(square) FROM t") == ["41791750"])
    #expect(try project.sync().summary == "unchanged")
  }

  @Test(arguments: packings) func aCutOneChangesNothing(packing: String) throws {
    let project = try project(packing: packing, "max_delete: 100%")
    try project.sync()
    let whole = try FileSystem.readBytes(project.path("b"))
    // A tar is padded with zeros.
    let size = packing == "tar c a.csv" ? 5632 : whole.count
    for length in [size - 1, size - 9, size * 3 / 4, size / 2] {
      #expect(
        try project.sync("b", holding: Array(whole.prefix(length))).summary == "failed validate/data",
        "\(length)")
    }
    #expect(try project.number("SELECT count(*) FROM t") == 500)
  }

  /// A bare tar has no checksum of its content.
  @Test(arguments: packings.filter { $0 != "tar c a.csv" }) func aFlippedBitIsNoticed(packing: String) throws
  {
    let project = try project(packing: packing)
    var bytes = try FileSystem.readBytes(project.path("b"))
    bytes[(bytes.lastIndex { $0 != 0 } ?? 0) / 2] ^= 1
    #expect(
      try project.sync("b", holding: bytes).summary == "failed validate/data" && !project.has("data.db"))
  }

  @Test(arguments: packings) func maxSizeCountsWhatIsUnpacked(packing: String) throws {
    #expect(try project(packing: packing, "max_size: 4000").sync().complaint.contains("max_size"))
  }

  @Test func maxSizeCountsAllMembersTogether() throws {
    let project = try project(
      packing: "cp a.csv c.csv; cp a.csv d.csv; zip -q - ?.csv", "member: '*.csv', max_size: 12000")
    #expect(try project.sync().complaint.contains("max_size"))
  }

  static let several = zipArchive([
    "v2/b.csv": "id\n2\n", "v2/a.csv": "id\n1\n", "old/a.csv": "id\n0\n", "notes.txt": "x\n",
    "__MACOSX/v2/._a.csv": "\0",
  ])

  @Test(arguments: [
    ("b.csv", ["2"]), ("v2/a.csv", ["1"]), ("./old/a.csv", ["0"]), ("v2/*.csv", ["1", "2"]),
    ("*.csv", ["0", "1", "2"]),
  ])
  func memberPicksByNameOrPattern(member: String, rows: [String]) throws {
    let project = try Project(from: "a.zip", "member: '\(member)'")
    try project.sync("a.zip", holding: Self.several)
    #expect(try project.rows() == rows)
  }

  @Test(arguments: [
    ("", "holds 4 files: notes.txt, old/a.csv, v2/a.csv and v2/b.csv"),
    ("member: a.csv", "in several folders"),
    ("member: notes.text", "did you mean `notes.txt`"), ("member: '*.json'", "has no `*.json`"),
  ])
  func aDoubtfulMemberFails(keys: String, words: String) throws {
    #expect(try Project(from: "a.zip", keys).sync("a.zip", holding: Self.several).complaint.contains(words))
  }

  @Test func eachRowCanNameItsMember() throws {
    let project = try Project(
      from: "a.zip", "member: v2/*, source_column: file, key: [file, id], delete_missing: true")
    try project.sync("a.zip", holding: Self.several)
    #expect(
      try project.query("SELECT file FROM t ORDER BY id") == [#""a.zip!/v2/a.csv""#, #""a.zip!/v2/b.csv""#])
    #expect(
      try project.sync("a.zip", holding: zipArchive(["v2/a.csv": "id\n1\n"])).summary == "changed +0 ~0 -1")
  }

  @Test func whatIsNoArchiveHasNoMember() throws {
    let outcome = try Project(from: "a.zip", "member: a.csv").sync(
      "a.zip", holding: "<html><body>Log in</body></html>")
    #expect(outcome.complaint.contains("not an archive"))
  }

  @Test func aFilterGetsTheArchiveUnlessAMemberIsNamed() throws {
    for keys in ["filter: bsdtar -xOf - v2/b.csv", "member: old/a.csv, filter: tr 0 2"] {
      let project = try Project(from: "a.zip", keys)
      try project.sync("a.zip", holding: Self.several)
      #expect(try project.rows() == ["2"])
    }
  }

  @Test(arguments: [("zip -q -P secret - a.csv", "encrypted"), ("ln -s /etc/passwd l; tar c l", "is a link")])
  func whatCantBeReadSaysWhy(packing: String, words: String) throws {
    #expect(try project(packing: packing).sync().complaint.contains(words))
  }
}
