import Model
import Testing

@testable import Tables

@Suite struct CoverageDecisions {
  static let reads: [Character: ReadEvidence] = [
    "c": ReadEvidence(), "u": ReadEvidence(result: .unchanged), "i": ReadEvidence(result: .ignored),
    "f": ReadEvidence(result: .failed), "s": ReadEvidence(isCutShort: true),
    "r": ReadEvidence(isResumed: true),
    "p": ReadEvidence(maySlip: true),
  ]

  /// A letter for each source: complete, unchanged, ignored, failed, short, resumed, or paged by position.
  func coverage(_ sources: String, _ job: String) -> Coverage {
    Coverage(
      isFull: job.contains("full"), hasCursor: job.contains("cursor"), removesMissing: !job.contains("keep"),
      removesOrphans: job.contains("orphans"),
      provenance: job.contains("each") ? .parent : job.contains("column") ? .sourceColumn : .unknown,
      reads: sources.compactMap { Self.reads[$0] })
  }

  @Test(arguments: [
    ("c", "", "everyRow"), ("cp", "column", "everyRow"), ("c", "full cursor", "everyRow"),
    ("c", "cursor", "noRow"),
    ("c", "full keep", "noRow"), ("", "full each", "noRow"), ("s", "full", "noRow"), ("r", "full", "noRow"),
    ("i", "", "noRow"), ("cf", "", "noRow"), ("cfui", "column", "rowsExcept(of: [1, 2, 3])"),
    ("csrc", "each", "rows(of: [0, 3])"),
  ]) func whatMayBeRemoved(sources: String, job: String, removal: String) {
    #expect("\(coverage(sources, job).removal)" == removal)
  }

  @Test(arguments: [
    ("p", "", true), ("cp", "each", true), ("c", "", false), ("p", "keep", false), ("p", "cursor", false),
  ])
  func whatNeedsASecondRead(sources: String, job: String, isNeeded: Bool) {
    #expect(coverage(sources, job).needsConfirmation == isNeeded)
  }

  @Test(arguments: [
    ("c", "full", true), ("c", "", false), ("r", "full", false), ("r", "full keep", true),
    ("cf", "full column", true),
    ("cf", "full column cursor", false), ("s", "full cursor", false), ("ci", "full each orphans", true),
    ("cf", "full each orphans keep", false),
  ]) func whenAFullReadIsDone(sources: String, job: String, isDone: Bool) {
    #expect(coverage(sources, job).isFullReadDone == isDone)
  }

  @Test(arguments: [
    ("ci", "full each orphans", true), ("c", "each orphans", false), ("cf", "full each orphans", false),
    ("c", "full each", false),
  ])
  func whenOrphansGo(sources: String, job: String, doGo: Bool) {
    #expect(coverage(sources, job).mayRemoveOrphans == doGo)
  }

  /// Each pair is a value and a higher one that waits; 0 is none.
  @Test(arguments: [
    ([0, 0], [9, 9], "", [9, 0]), ([0, 0], [3, 9], "", [3, 9]), ([3, 9], [4, 12], "narrowed", [9, 12]),
    ([3, 9], [0, 0], "narrowed", [9, 0]), ([5, 0], [2, 5], "", [5, 0]), ([50, 0], [2, 5], "", [5, 0]),
    ([5, 7], [9, 9], "narrowed short", [5, 7]), ([5, 0], [0, 0], "", [0, 0]),
  ]) func howFarACursorGoes(old: [Int], read: [Int], how: String, new: [Int]) {
    func value(_ number: Int) -> CursorValue? { number == 0 ? nil : CursorValue(number.json) }
    let evidence = ReadEvidence(
      isNarrowed: how.contains("narrowed"), isCutShort: how.contains("short"), highest: value(read[1]),
      highestBeforeStart: value(read[0]))
    #expect(
      Coverage.cursor(after: evidence, from: CursorState(value: value(old[0]), seen: value(old[1])))
        == CursorState(value: value(new[0]), seen: value(new[1])))
  }
}
