/// A binary heap with the least element on top.
struct Heap<Element: Comparable> {
  private var elements: [Element] = []

  var top: Element? { elements.first }
  var count: Int { elements.count }

  /// The least that is wanted, looking no further than it must.
  func least(while isInRange: (Element) -> Bool, where isWanted: (Element) -> Bool) -> Element? {
    var found: Element?
    var open: [Int] = [0]
    while let index: Int = open.popLast() {
      guard index < elements.count, isInRange(elements[index]), found.map({ elements[index] < $0 }) != false
      else { continue }
      if isWanted(elements[index]) {
        found = elements[index]
      } else {
        open += [2 * index + 2, 2 * index + 1]
      }
    }
    return found
  }

  mutating func insert(_ element: Element) {
    elements.append(element)
    var child: Int = elements.count - 1
    while child > 0, elements[child] < elements[(child - 1) / 2] {
      elements.swapAt(child, (child - 1) / 2)
      child = (child - 1) / 2
    }
  }

  @discardableResult mutating func pop() -> Element? {
    guard !elements.isEmpty else { return nil }
    elements.swapAt(0, elements.count - 1)
    let least: Element = elements.removeLast()
    var parent: Int = 0
    while case let left = 2 * parent + 1, left < elements.count {
      let child: Int = left + 1 < elements.count && elements[left + 1] < elements[left] ? left + 1 : left
      guard elements[child] < elements[parent] else { break }
      elements.swapAt(child, parent)
      parent = child
    }
    return least
  }
}

extension Heap: Sendable where Element: Sendable {}
