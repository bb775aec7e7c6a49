/// What a stored column turns the values into that it is given.
package enum Affinity {
  case none
  case text
  case integer
  case real
  case numeric
}
