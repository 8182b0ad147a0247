package gitrepo

// Names returns the sorted names of the refs under prefix, without it.
func (l *Listing) Names(prefix string) []string { return l.names(prefix) }
