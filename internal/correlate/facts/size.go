package facts

// mostActive tracks hold all that a busy cluster asks for within seconds.
const mostActive = 2048

// storedRecords is how many records of one table an earlier release may have stored by default. They must all fit.
const storedRecords = 16000

// tracksPerClaim is the room that a claim takes, with its object's record. Many claims take it from the idle permissions.
const tracksPerClaim = 8

// Resize changes the bounds. What is past them goes as new records come.
func (s *Store) Resize(size Size) {
	s.Size = size
	s.lives.resize(max(int(float64(size.Capacity)/max(1, s.bulk)), min(size.Capacity, storedRecords)))
	s.busyLives.resize(size.Capacity / 4)
	s.active.resize(min(mostActive, size.Permissions/16))
	s.idle.resize(max(size.Permissions-tracksPerClaim*max(0, s.needs-size.Capacity/8), min(size.Permissions, size.Capacity)))
	s.refused.resize(max(size.Capacity*3/4, min(size.Capacity, storedRecords)))
	s.admissions.resize(size.Capacity / 10)
	s.sweeps.resize(size.Capacity / 10)
	s.clients.resize(size.Capacity / 2)
	s.sources.resize(mostSources)
}

// Fullness is the share of its room that the fullest of the large tables takes.
func (s *Store) Fullness() float64 {
	share := func(records, size int) float64 { return float64(records) / float64(size) }
	return max(share(s.lives.len(), s.lives.size), share(s.idle.weight()+s.active.len(), s.idle.size), share(s.refused.len(), s.refused.size),
		share(s.clients.len(), s.clients.size), share(len(s.plans), s.mostPlans()), share(s.needs, s.mostNeeds()))
}

// rebalance lets fewer objects stay where each has a long history with bodies. The sizes are rough bytes, from heap profiles.
func (s *Store) rebalance() {
	const allowed, record, change, body = 1300, 300, 280, 600
	total := 0
	for _, life := range s.lives.all() {
		if total += record + change*cap(life.Changes); life.Newest().Object != nil {
			total += body
		}
	}
	s.bulk = float64(total) / float64(max(1, s.lives.len())) / allowed
	s.Resize(s.Size)
}
