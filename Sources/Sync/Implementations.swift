import Formats

/// What freshet can read from and write to. A new kind is one more line here.
package struct Implementations: Sendable {
  package var containers: [any Container.Type] = [
    GzipContainer.self
  ]

  package var formats: [any RecordFormat.Type] = [
    JSONFormat.self,
    JSONLinesFormat.self,
    CSVFormat.self,
    XMLFormat.self,
    FeedFormat.self,
  ]

  package static let standard: Implementations = Implementations()

  package var payloadReader: PayloadReader { PayloadReader(containers: containers, formats: formats) }
}
