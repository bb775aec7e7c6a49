import Model

/// What the agent has to tell whoever started it.
package enum Notice: Sendable {
  /// With the job's plan from now on.
  case runEnded(Run, Plan?)
  case remark(String)
}
