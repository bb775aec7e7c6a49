import Model
import OS

/// What all the jobs of one config share.
package struct Workplace: Sendable {
  let configPath: String

  /// Where relative paths start and commands run.
  package let folder: String
  package var workFolder: String
  package var envFile: String
  package var territory: Territory
  package let environment: [String: String]

  /// The variables that any job takes a placeholder from. Every job's commands inherit them.
  package var secretNames: Set<String> = []
  package let traffic: Traffic = Traffic()
  let tokens: TokenCache = TokenCache()
  let destinations: Destinations = Destinations()
  let ledger: Ledger

  package init(configPath: String, stateFolder: String, environment: [String: String]) {
    self.configPath = configPath
    self.environment = environment
    folder = Path.parent(of: configPath)
    workFolder = stateFolder + "/work"
    envFile = folder + "/.env"
    territory = Territory(configPath: configPath, envFile: envFile, stateFolder: stateFolder, jobs: [])
    ledger = Ledger(path: stateFolder + "/files.db")
  }

  package static func secretNames(in jobs: [Job]) -> Set<String> {
    Set(
      jobs.lazy.flatMap(\.templates).flatMap(\.parts).compactMap {
        if case .variable(let name) = $0 { name } else { nil }
      })
  }

  /// Such as the pages of a job that has since left the config.
  package func removeAbandonedWork() {
    // `state` may be a folder that the user has files in too.
    FileSystem.removeFiles(in: workFolder, olderThan: SavedPages.shelfLife) { $0.hasPrefix(".freshet-") }
  }

  /// Leaves each database as one whole file.
  package func close() {
    destinations.closeAll()
    ledger.close()
  }
}
