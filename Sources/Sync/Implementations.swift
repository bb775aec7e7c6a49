import Fetch
import Formats
import Postgres
import SQLiteStore
import Tables

/// What freshet can read from and write to. A new kind is one more line here.
package struct Implementations: Sendable {
  /// The first that takes a job's source reads it.
  package var sources: [any RecordSource.Type] = [
    WebSource.self,
    FileSource.self,
    CommandSource.self,
    QuerySource<PostgresQueries>.self,
    QuerySource<SQLiteQueries>.self,
  ]

  package var containers: [any Container.Type] = [
    GzipContainer.self,
    CompressionContainer.self,
    ZipContainer.self,
    TarContainer.self,
    SevenZipContainer.self,
  ]

  package var formats: [any RecordFormat.Type] = [
    JSONFormat.self,
    JSONLinesFormat.self,
    CSVFormat.self,
    XMLFormat.self,
    FeedFormat.self,
    WorkbookFormat.self,
    HTMLFormat.self,
  ]

  /// The first that claims a job's database keeps its table.
  package var stores: [any TableStore.Type] = [
    PostgresStore.self,
    SQLiteStore.self,
  ]

  package var authorizers: [any Authorizer.Type] = [
    FixedAuthorizer.self,
    OAuthAuthorizer.self,
    CommandAuthorizer.self,
  ]

  package static let standard: Implementations = Implementations()

  package var payloadReader: PayloadReader { PayloadReader(containers: containers, formats: formats) }
}
