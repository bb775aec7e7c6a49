import Model
import OS

/// The folders and variables that a config's runs start from.
package struct RunEnvironment: Sendable {
  package let configPath: String

  /// Where relative paths start and commands run.
  package let folder: String
  package var workFolder: String

  /// For the secrets that sources hand out in place of those in the config.
  package let secretsFolder: String

  /// The path of freshet itself.
  package var program: String = ThisProcess.program
  package var envFile: String
  package let variables: [String: String]

  /// Of one run's dates.
  package var zone: Zone = .local

  /// Added to the variables of one run's commands, over all others.
  package var marks: [String: String] = [:]

  /// The variables that any job takes a placeholder from. Every job's commands inherit them.
  private(set) var secretNames: Set<String> = []

  package init(configPath: String, workFolder: String, variables: [String: String]) {
    self.configPath = configPath
    self.workFolder = workFolder
    self.variables = variables
    folder = Path.parent(of: configPath)
    secretsFolder = Path.parent(of: workFolder) + "/" + Territory.secretsName
    envFile = folder + "/.env"
  }

  package func adapted(to job: Job) -> RunEnvironment {
    var environment: RunEnvironment = self
    environment.zone = job.timing.zone ?? .local
    return environment
  }

  package mutating func noteSecrets(of jobs: [Job], and others: [Template] = []) {
    secretNames = Set(
      (jobs.flatMap(\.templates) + others).lazy.flatMap(\.parts).compactMap {
        if case .variable(let name) = $0 { name } else { nil }
      })
  }
}
