package yamltext

// Style is how a node is written. The zero value is the plainest form that carries the value.
type Style struct {
	// Line is where the node starts in the text it was parsed from, or 0.
	Line int
}
