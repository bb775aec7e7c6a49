import Model
import OS

package typealias Span = TimeSpan
package typealias Clock = SystemClock
