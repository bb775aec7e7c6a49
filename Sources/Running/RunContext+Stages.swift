import Bytes
import Formats
import Model
import OS

/// Whatever a lower layer throws becomes a failure here, with the stage in which it happened.
extension RunContext {
  /// Runs a stage, and turns whatever goes wrong in it into a failure of that stage.
  package func stage<Result>(_ stage: Failure.Stage, _ body: () throws -> Result) throws -> Result {
    advance { $0.stage = stage }
    do {
      return try body()
    } catch {
      throw describe(error, in: stage)
    }
  }

  private func describe(_ error: any Error, in stage: Failure.Stage) -> any Error {
    // A database reports being stopped as an error of its own.
    if let reason: Stop = error as? Stop ?? (error is any DatabaseError ? stop.reason : nil) {
      guard reason == .timedOut else { return reason }
      return timeout(in: stage, error: error)
    }
    switch error {
    case is Failure, is any Detour: return error
    case let error as any PossibleFailure: return error.failure
    case let error as FormatError: return Failure(stage, .data, error.message, hint: error.hint)
    case let error as Inflater.Damage:
      return Failure(stage, .data, error.message, hint: "check that the source is whole")
    // Wherever it shows first, a full disk is no fault of the source.
    case let error as SystemError:
      return Failure(error.isOfTheDisk ? .persist : stage, .storage, error.description, hint: error.hint)
    case let error as any DatabaseError: return Failure(stage, .storage, error.description, hint: error.hint)
    case let error as Refusal: return Failure(stage, .storage, error.message, hint: error.hint)
    default: return Failure(stage, .storage, "\(error)")
    }
  }

  /// More time is no cure where the run was only waiting.
  private func timeout(in stage: Failure.Stage, error: any Error) -> Failure {
    let message: String = "the run timed out after \(job.timeout)"
    if let error = error as? any DatabaseError, error.isBusy {
      return Failure(stage, .timeout, message + ", waiting for a lock on the database", hint: error.hint)
    }

    guard stage == .fetch, progress.bytes == 0, job.isRemote else {
      return Failure(stage, .timeout, message, hint: "raise `timeout` if it needs longer")
    }
    return Failure(
      stage, .timeout, message + ", with no data from the source",
      hint: "check that the source is up; if it is only slow, it needs a longer `timeout`")
  }
}
