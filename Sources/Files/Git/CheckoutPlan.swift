import Model
import OS
import Running

/// What it takes to bring a checkout to a commit, and whose work that would cost.
struct CheckoutPlan {
  private(set) var writes: [String] = []
  private(set) var removals: [String] = []

  /// Those of the writes whose content in git stays the same.
  private(set) var converted: [String] = []

  /// The files that a user has edited, deleted, or put where the commit has one.
  private(set) var edited: [String] = []

  /// `isThorough` has it look for pointers too.
  init(
    of checkout: Checkout, in folder: ListedFolder, to commit: String, scratch: Staging, isThorough: Bool,
    until stop: StopSignal
  ) throws {
    let conversions = Conversions(checkout: checkout, scratch: scratch)
    let differences: [Checkout.Difference] = try checkout.differences(from: checkout.head, to: commit)
    var isWanted: [String: Bool] = [:]
    var halfLanded: Set<String> = []
    var halfConverted: [String] = []
    for other in checkout.unfinished {
      let begun: [Checkout.Difference] = try checkout.differences(from: checkout.head, to: other)
      halfConverted += try conversions.reconverted(from: checkout.head, to: other, beside: begun)
      halfLanded.formUnion(begun.map(\.name) + halfConverted)
      for difference in try checkout.differences(from: other, to: commit) {
        isWanted[difference.name] = difference.isInNew
      }
    }
    for difference in differences { isWanted[difference.name] = difference.isInNew }

    var touched: Set<String> = []
    for edit in try checkout.edits() where !halfLanded.contains(edit.name) {
      touched.insert(edit.name)
      if edit.isInOld, isWanted[edit.name] == nil { isWanted[edit.name] = true }
    }
    // A file that was being converted when a run was killed may have either form.
    let suspects: Set<String> = Set(
      try conversions.reconverted(from: checkout.head, to: commit, beside: differences)
        + (isThorough ? conversions.pointers() : []) + halfConverted)
    converted = try conversions.outdated(
      among: suspects.filter { isWanted[$0] == nil }.sorted(), in: commit, until: stop)
    for name in converted { isWanted[name] = true }
    writes = isWanted.filter(\.value).keys.sorted()
    var leaving: Set<String> = Set(
      isWanted.filter { !$0.value }.keys.filter(folder.holds))
    let added: Set<String> = Set(differences.filter { !$0.isInOld }.map(\.name)).subtracting(halfLanded)
    for name in writes {
      for obstacle in folder.obstacles(to: name) where leaving.insert(obstacle).inserted {
        touched.insert(obstacle)
      }
      if added.contains(name), folder.holds(name) {
        touched.insert(name)
      }
    }
    touched.formUnion(
      try checkout.hiddenEdits(
        among: Set((differences.filter(\.isInOld).map(\.name) + converted).filter(folder.holds)).subtracting(
          halfLanded)))
    removals = leaving.sorted()
    edited = touched.sorted()
  }

  var isEmpty: Bool { writes.isEmpty && removals.isEmpty }
}
