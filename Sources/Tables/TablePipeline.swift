import Fetch
import Formats
import Model
import Running

/// The ways from a source to staged rows, as one session has them.
package struct TablePipeline {
  let sources: [any RecordSource.Type]
  let reader: PayloadReader
  private let network: Network

  package init(sources: [any RecordSource.Type], reader: PayloadReader, network: Network) {
    self.sources = sources
    self.reader = reader
    self.network = network
  }

  func openSource(ofKind index: Int, http: HTTPOptions?, in run: RunContext) throws -> any RecordSource {
    try sources[index].init(http: http, network: network, in: run)
  }

  /// One of each kind, in the order of `sources`.
  func openSources(http: HTTPOptions?, in run: RunContext) throws -> [any RecordSource] {
    try sources.indices.map { try openSource(ofKind: $0, http: http, in: run) }
  }
}
