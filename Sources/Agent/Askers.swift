import Schedule

/// Those who wait for an answer, by the tickets that the schedule knows them by.
final class Askers {
  private var waiting: [Ticket: (reply: (Reply) -> Void, holds: Int)] = [:]
  private var issued: Int = 0

  /// The new ticket is held once, until the caller releases it.
  func admit(_ reply: @escaping (Reply) -> Void) -> Ticket {
    issued += 1
    waiting[Ticket(issued)] = (reply, 1)
    return Ticket(issued)
  }

  /// They have one more thing to wait for.
  func hold(_ tickets: [Ticket]) { for ticket in tickets { waiting[ticket]?.holds += 1 } }

  func release(_ tickets: [Ticket], with reply: Reply?) {
    for ticket in tickets {
      if let reply { waiting[ticket]?.reply(reply) }
      waiting[ticket]?.holds -= 1
      if waiting[ticket]?.holds == 0 { waiting.removeValue(forKey: ticket)?.reply(.done) }
    }
  }
}
