import Config
import Sync

extension Workplace {
  package init(of config: Config, environment: [String: String]) {
    self.init(configPath: config.path, stateFolder: config.stateFolder, environment: environment)
    follow(config)
  }

  /// Takes up what a reload can change.
  mutating func follow(_ config: Config) {
    envFile = config.envFile
    territory = config.territory
    secretNames = Workplace.secretNames(in: config.jobs)
  }
}
