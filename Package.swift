// swift-tools-version: 6.2
import PackageDescription

/// Run-time exclusivity checks cost a third of the time in the loops that touch every value. Above these
/// targets, only the variables that such loops use go unchecked.
let hotLoops: [SwiftSetting] = [
  .unsafeFlags(["-enforce-exclusivity=unchecked"], .when(configuration: .release))
]

let package: Package = Package(
  name: "freshet",
  products: [.executable(name: "freshet", targets: ["freshet"])],
  targets: [
    .executableTarget(
      name: "freshet",
      dependencies: [
        "Agent", "Listener", "Status", "Config", "Schedule", "RunLog", "Sync", "Scratch", "Tables",
        "Fetch",
        "Running", "Formats", "HTTP", "SQLite", "OS", "Model",
      ]),
    .target(
      name: "Agent",
      dependencies: ["Config", "Schedule", "RunLog", "Sync", "Fetch", "Running", "Formats", "OS", "Model"]),
    .target(name: "Listener", dependencies: ["Status", "CMicroHTTP", "Bytes", "OS", "Model"]),
    .target(name: "Status", dependencies: ["Config", "Schedule", "RunLog", "OS", "Model"]),
    .target(name: "Config", dependencies: ["Sync", "Running", "Formats", "HTTP", "CYAML", "OS", "Model"]),
    .target(name: "Schedule", dependencies: ["Model"]),
    .target(name: "RunLog", dependencies: ["SQLite", "Migrations", "OS", "Model"]),
    .target(
      name: "Sync",
      dependencies: [
        "SQLiteStore", "Postgres", "Tables", "Files", "Fetch", "Running", "Formats", "OS", "Model",
      ]),
    .target(
      name: "SQLiteStore",
      dependencies: [
        "Scratch", "Tables", "Fetch", "Running", "Formats", "HTTP", "SQLite", "Migrations", "Bytes", "OS",
        "Model",
      ]),
    .target(
      name: "Postgres",
      dependencies: [
        "Scratch", "Tables", "Running", "Formats", "SQLite", "Migrations", "CPostgres", "OS", "Model",
      ]),
    .target(name: "Scratch", dependencies: ["Tables", "Formats", "SQLite", "Model"]),
    .target(name: "Tables", dependencies: ["Fetch", "Running", "Formats", "HTTP", "Bytes", "OS", "Model"]),
    .target(
      name: "Files",
      dependencies: ["Fetch", "Running", "Formats", "HTTP", "SQLite", "Migrations", "Bytes", "OS", "Model"]),
    .target(name: "Fetch", dependencies: ["Running", "Formats", "HTTP", "Bytes", "OS", "Model"]),
    .target(name: "Running", dependencies: ["Formats", "HTTP", "Bytes", "OS", "Model"]),
    .target(
      name: "Formats", dependencies: ["CXML", "CArchive", "CGumbo", "Bytes", "OS", "Model"],
      swiftSettings: hotLoops),
    .target(name: "HTTP", dependencies: ["CCurl", "Bytes", "OS", "Model"]),
    .target(name: "SQLite", dependencies: ["CSQLite", "OS", "Model"], swiftSettings: hotLoops),
    .target(name: "Bytes", dependencies: ["CZlib", "CCrypto", "OS", "Model"]),
    .target(name: "OS", dependencies: ["CLinux", "CZones", "Model"]),
    .target(name: "Model"),

    .target(name: "Migrations", path: "Migrations", plugins: ["EmbedMigrations"]),
    .plugin(
      name: "EmbedMigrations", capability: .buildTool(), path: "Sources/EmbedMigrations",
      exclude: ["embed.sh"]),

    .target(
      name: "TestSupport", dependencies: ["Agent", "CLinux", "CPostgres", "FuzzTargets"],
      path: "Tests/TestSupport"),
    .target(
      name: "FuzzTargets", dependencies: ["Config", "Formats", "HTTP", "Postgres", "Sync", "Tables"],
      path: "Tests/FuzzTargets"),
    .testTarget(name: "ModelTests", dependencies: ["TestSupport"]),
    .testTarget(name: "ConfigTests", dependencies: ["TestSupport"]),
    .testTarget(name: "ScheduleTests", dependencies: ["Schedule", "TestSupport"]),
    .testTarget(name: "FormatsTests", dependencies: ["FuzzTargets", "TestSupport"]),
    .testTarget(name: "SQLiteTests", dependencies: ["TestSupport"]),
    .testTarget(name: "TablesTests", dependencies: ["TestSupport"]),
    .testTarget(name: "AgentTests", dependencies: ["TestSupport"]),
    .testTarget(name: "SyncTests", dependencies: ["TestSupport"]),
    .testTarget(name: "EndToEnd", dependencies: ["freshet", "TestSupport"]),

    .target(name: "CLinux", cSettings: [.define("_GNU_SOURCE")]),
    .target(name: "CGumbo", cSettings: [.define("_GNU_SOURCE")], linkerSettings: [.linkedLibrary("gumbo")]),
    .target(name: "CZones", linkerSettings: [.linkedLibrary("cctz")]),
    .systemLibrary(name: "CMicroHTTP", providers: [.apt(["libmicrohttpd-dev"])]),
    .systemLibrary(name: "CArchive", providers: [.apt(["libarchive-dev"])]),
    .systemLibrary(name: "CSQLite", providers: [.apt(["libsqlite3-dev"])]),
    .systemLibrary(name: "CPostgres", pkgConfig: "libpq", providers: [.apt(["libpq-dev"])]),
    .systemLibrary(name: "CCurl", providers: [.apt(["libcurl4-openssl-dev"])]),
    .systemLibrary(name: "CYAML", providers: [.apt(["libyaml-dev"])]),
    .systemLibrary(name: "CZlib", providers: [.apt(["zlib1g-dev"])]),
    .systemLibrary(name: "CCrypto", providers: [.apt(["libssl-dev"])]),
    .systemLibrary(name: "CXML", pkgConfig: "libxml-2.0", providers: [.apt(["libxml2-dev"])]),
  ],
  swiftLanguageModes: [.v6]
)

// libFuzzer brings its `main`, so this links only in the build that `make fuzz` makes.
if Context.environment["FRESHET_FUZZ"] != nil {
  package.targets.append(
    .executableTarget(name: "Fuzzer", dependencies: ["FuzzTargets"], path: "Tests/Fuzzer"))
}
