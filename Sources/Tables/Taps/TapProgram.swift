import Fetch
import Formats
import Model
import OS
import Running

/// The ways in which a tap is started. Its command line has only the paths of files.
struct TapProgram {
  /// It takes no notice of the option, and has begun to send its data.
  private struct SendsMessages: Detour {}

  /// What it prints when it is asked about itself.
  private struct Answer {
    private(set) var bytes: [UInt8] = []
    private var hasLine: Bool = false

    mutating func add(_ chunk: UnsafeRawBufferPointer) throws {
      bytes += chunk
      if !hasLine, chunk.contains(10) {
        hasLine = true
        if JSON(parsing: bytes.prefix { $0 != 10 })?["type"].string != nil { throw SendsMessages() }
      }
      guard bytes.count <= catalogLimit else {
        throw Failure(
          .fetch, .data, "the tap's catalog is larger than \(catalogLimit.asByteSize)",
          hint: "have it offer fewer streams, by its `config`")
      }
    }
  }

  let command: Command
  let settings: TapSettings
  let run: RunContext

  private static let catalogLimit: Int = 64 << 20

  /// Nil for a tap that can't tell its streams beforehand.
  func discover() throws -> Catalog? {
    let output: [UInt8]
    do {
      output = try ask(["--config", settings.path, "--discover"], named: "the tap's discovery")
    } catch is SendsMessages {
      return nil
    } catch let failure as Failure where TapProgram.refuses("--discover", in: failure) {
      return nil
    }
    if output.allSatisfy(\.isSpace) { return nil }
    guard case .array(let entries)? = JSON(parsing: output)?["streams"] else {
      throw Failure(
        .validate, .data,
        "the tap's discovery gave no catalog, or one of over a million values; it begins `\(String(utf8: output.prefix(400)).excerpt())`",
        hint: "`tap` must be a Singer tap, which prints nothing else to stdout")
    }
    return Catalog(entries, isSDK: try isSDK(), usualMethod: settings["default_replication_method"].string)
  }

  /// Only taps that are built on Meltano's SDK answer `--about`.
  private func isSDK() throws -> Bool {
    var output = Answer()
    do {
      let ending: Subprocess.Ending = try CommandRun.start(
        adding(["--about"]), stage: .fetch, adding: [:], in: run
      ) {
        if $0 == .output { try output.add($1) }
      }
      return ending.fault == nil && !output.bytes.isEmpty
    } catch is SendsMessages {
      return false
    }
  }

  /// Fails unless the tap exits with 0. The SDK refuses `--properties`, and older taps may heed nothing else.
  func sync(catalog: JSON?, isSDK: Bool, state: String?, onOutput: (UnsafeRawBufferPointer) throws -> Void)
    throws
  {
    let catalogPath: String? = try catalog.map { try settings.put($0.text, in: "catalog.json") }
    let given: [String] =
      ["--config", settings.path]
      + (try state.map { ["--state", try settings.put($0, in: "state.json")] } ?? [])
    var options: [String] = catalogPath == nil ? [] : isSDK ? ["--catalog"] : ["--catalog", "--properties"]
    var hasSpoken: Bool = false
    while true {
      do {
        return try CommandRun.execute(
          adding(given + options.flatMap { [$0, catalogPath ?? ""] }), named: "the tap", stage: .fetch,
          in: run
        ) {
          hasSpoken = true
          try onOutput($0)
        }
      } catch let failure as Failure where options.count > 1 && !hasSpoken {
        guard let refused: Int = options.lastIndex(where: { TapProgram.refuses($0, in: failure) }) else {
          throw failure
        }
        options.remove(at: refused)
      }
    }
  }

  private func ask(_ arguments: [String], named name: String) throws -> [UInt8] {
    var output = Answer()
    try CommandRun.execute(adding(arguments), named: name, stage: .fetch, in: run) {
      try output.add($0)
    }
    return output.bytes
  }

  /// In the words of argparse and of click.
  private static func refuses(_ option: String, in failure: Failure) -> Bool {
    failure.kind == .command
      && ["unrecognized argument", "no such option"].contains {
        failure.message.lowercased().cut(at: $0)?.after.contains(option) == true
      }
  }

  /// A script says with `"$@"` where they go, if that isn't its end.
  private func adding(_ arguments: [String]) -> Command {
    switch command {
    case .program(let words): .program(words + arguments)
    case .shell(let script):
      .shell(
        "set -- \(arguments.map(\.quotedForShell).joined(separator: " ")); \(script.trimmed)\(script.contains("$@") ? "" : #" "$@""#)"
      )
    }
  }
}
