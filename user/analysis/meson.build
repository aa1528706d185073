# Tables, trees and causes, computed from events.
