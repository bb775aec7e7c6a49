import Fetch
import Files
import Model
import OS
import Running
import Tables

/// What all the jobs of one config share. `JobRunner` hands each run the parts that it needs.
package struct SharedResources: Sendable {
  package var environment: RunEnvironment
  package var territory: Territory
  package let traffic: Traffic = Traffic()
  let tokens: TokenCache = TokenCache()
  let ledger: Ledger
  let implementations: Implementations
  private let stores: [any TableStore]

  package init(
    configPath: String, stateFolder: String, variables: [String: String], implementations: Implementations
  ) {
    self.implementations = implementations
    environment = RunEnvironment(
      configPath: configPath, workFolder: stateFolder + "/work", variables: variables)
    territory = Territory(
      configPath: configPath, envFile: environment.envFile, stateFolder: stateFolder, jobs: [])
    ledger = Ledger(path: stateFolder + "/files.db")
    stores = implementations.stores.map { $0.init() }
  }

  package func store(for table: TableJob) throws(Failure) -> any TableStore {
    guard let store: any TableStore = stores.first(where: { type(of: $0).claims(table) }) else {
      throw Failure(.persist, .config, "the job's `database` is of no kind that freshet writes")
    }
    return store
  }

  /// Such as the pages of a job that has since left the config.
  package func removeAbandonedWork() {
    // `state` may be a folder that the user has files in too.
    FileSystem.removeFiles(in: environment.workFolder, olderThan: SavedPages.shelfLife) {
      $0.hasPrefix(".freshet-") && !SavedMessages.isOfALog(at: environment.workFolder + "/" + $0)
    }
  }

  package func close() {
    for store in stores { store.close() }
    ledger.close()
  }
}
