import Model
import Running

/// What a run reports of its tables.
extension RunContext {
  /// Takes the counts and the names of what a commit changed.
  func recount(_ receipts: [TableReceipt]) {
    recount(
      receipts.reduce(into: Changes()) { $0 += $1.changes },
      listing: receipts.flatMap(\.list.first).reduce(into: ChangeList()) { $0.add($1) })
  }

  /// Lets these stand, with those that the tables keep and those about the run itself.
  func settleWarnings(_ own: [Warning], beside states: [(table: TableJob, state: TableState)]) {
    var standing: [Warning] = own
    for (table, state) in states {
      standing.include((state.warnings ?? []).map { $0.about(table: table.label) })
    }
    standing.include(doubts.given.filter { $0.subject == .run })
    doubts.letStand(standing)
  }

  func noteChanges(in states: some Sequence<TableState>) {
    note(changeCount: states.reduce(0) { $0 &+ $1.changes })
  }
}
