import Config
import Sync

extension SharedResources {
  package init(of config: Config, variables: [String: String], implementations: Implementations = .standard) {
    self.init(
      configPath: config.path, stateFolder: config.stateFolder, variables: variables,
      implementations: implementations)
    follow(config)
  }

  /// Takes up what a reload can change.
  mutating func follow(_ config: Config) {
    environment.envFile = config.envFile
    environment.noteSecrets(of: config.allJobs, and: config.listenToken.map { [$0] } ?? [])
    territory = config.territory
  }
}
