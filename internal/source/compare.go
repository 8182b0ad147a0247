package source

// LostDirectory reports whether the earlier snapshot has a directory that s lacks.
func (s *Snapshot) LostDirectory(earlier *Snapshot) (bool, error) {
	return s.lostUnder(s.store.root(), earlier, earlier.store.root())
}

func (s *Snapshot) lostUnder(dir Entry, earlier *Snapshot, was Entry) (bool, error) {
	if dir.hash != "" && dir.hash == was.hash {
		return false, nil
	}
	entries, err := earlier.ReadDir(was)
	if err != nil {
		return false, err
	}
	for _, old := range entries {
		if old.Kind != Dir {
			continue
		}
		now, found, err := s.store.child(dir, old.Name())
		if err != nil || !found || now.Kind != Dir {
			return err == nil, err
		}
		if lost, err := s.lostUnder(now, earlier, old); lost || err != nil {
			return lost, err
		}
	}
	return false, nil
}
