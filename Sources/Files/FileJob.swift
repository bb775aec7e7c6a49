import Fetch
import Formats
import Model
import OS

/// A job that keeps files, with all that its run may reach.
package struct FileJob: Sendable {
  let definition: Job
  let rules: FileRules
  let territory: Territory
  let ledger: Ledger
  let network: Network
  let reader: PayloadReader

  package init(
    _ definition: Job, rules: FileRules, territory: Territory, ledger: Ledger, network: Network,
    reader: PayloadReader
  ) {
    self.definition = definition
    self.rules = rules
    self.territory = territory
    self.ledger = ledger
    self.network = network
    self.reader = reader
  }
}
