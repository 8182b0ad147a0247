package fieldpath

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// mergeKeys lists the fields that can identify an element of the list at p,
// Kubernetes' own merge key first.
func (p Path) mergeKeys() []string {
	switch p.field() {
	case "ports":
		return []string{"containerPort", "port", "name"}
	case "volumeMounts":
		return []string{"mountPath", "name"}
	case "volumeDevices":
		return []string{"devicePath", "name"}
	case "hostAliases", "hostIPs", "podIPs":
		return []string{"ip", "name"}
	case "conditions":
		return []string{"type", "name"}
	case "topologySpreadConstraints":
		return []string{"topologyKey", "name"}
	case "ownerReferences":
		return []string{"uid", "name"}
	default:
		return []string{"name"}
	}
}

// MergeKey returns the field that identifies an element of the list at p, or "".
func (p Path) MergeKey(element *yamltext.Node) string {
	for _, key := range p.mergeKeys() {
		if identifies(element.Get(key)) {
			return key
		}
	}
	return ""
}

func identifies(n *yamltext.Node) bool { return n != nil && n.IsScalar() && n.Kind != yamltext.Null }

// unique maps each value of key that only one element has to that element's index.
func unique(elements []*yamltext.Node, key string) map[string]int {
	index := make(map[string]int, len(elements))
	var repeated []string
	for i, element := range elements {
		if n := element.Get(key); identifies(n) {
			if _, seen := index[n.Value]; seen {
				repeated = append(repeated, n.Value)
			}
			index[n.Value] = i
		}
	}
	for _, value := range repeated {
		delete(index, value)
	}
	return index
}

// Elements returns the path of each element of the list at p: by merge key
// where that is unique, and otherwise by index.
func (p Path) Elements(elements []*yamltext.Node) []Path {
	paths := make([]Path, len(elements))
	for _, key := range p.mergeKeys() {
		for value, i := range unique(elements, key) {
			if paths[i] == nil {
				paths[i] = p.then(step{kind: matchStep, key: key, value: value})
			}
		}
	}
	for i := range paths {
		if paths[i] == nil {
			paths[i] = p.then(indexStep(i))
		}
	}
	return paths
}

// A Pairing says which entries of two maps or lists are versions of each other.
// Each slice gives an entry's index on the other side, or -1.
type Pairing struct {
	NewOf, OldOf []int
}

func unpaired(before, after int) Pairing {
	return Pairing{NewOf: slices.Repeat([]int{-1}, before), OldOf: slices.Repeat([]int{-1}, after)}
}

func (p Pairing) join(i, j int) {
	if p.NewOf[i] < 0 && p.OldOf[j] < 0 {
		p.NewOf[i], p.OldOf[j] = j, i
	}
}

func single(partners []int) []int {
	var indexes []int
	for i, partner := range partners {
		if partner < 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// PairFields pairs the fields of two maps by key.
func PairFields(before, after []yamltext.Field) Pairing {
	pairs := unpaired(len(before), len(after))
	find := (&yamltext.Node{Fields: before}).Finder()
	for j, f := range after {
		if i := find(f.Key.Value); i >= 0 {
			pairs.join(i, j)
		}
	}
	return pairs
}

// PairElements pairs the elements of two versions of the list at p: by a merge
// key that is unique on both sides, then by equal value, then by likeness.
// Elements that a merge key tells apart are never paired by likeness.
func (p Path) PairElements(before, after []*yamltext.Node) Pairing {
	pairs := unpaired(len(before), len(after))
	for _, key := range p.mergeKeys() {
		index := unique(after, key)
		for value, i := range unique(before, key) {
			if j, ok := index[value]; ok {
				pairs.join(i, j)
			}
		}
	}
	pairs.joinEqual(before, after)
	related := func(i, j int) bool {
		key := p.MergeKey(before[i])
		return key == p.MergeKey(after[j]) && (key == "" || before[i].Text(key) == after[j].Text(key))
	}
	pairs.joinAlike(before, after, related)
	if olds, news := single(pairs.NewOf), single(pairs.OldOf); len(olds) == len(news) {
		for n, i := range olds {
			if related(i, news[n]) {
				pairs.join(i, news[n])
			}
		}
	}
	return pairs
}

func (p Pairing) joinEqual(before, after []*yamltext.Node) {
	waiting := map[uint64][]int{}
	for _, i := range single(p.NewOf) {
		sum := fingerprint(before[i])
		// An element that kept its place is not taken for a twin elsewhere in the list.
		if i < len(after) && p.OldOf[i] < 0 && sum == fingerprint(after[i]) {
			p.join(i, i)
			continue
		}
		waiting[sum] = append(waiting[sum], i)
	}
	for _, j := range single(p.OldOf) {
		if sum := fingerprint(after[j]); len(waiting[sum]) > 0 {
			p.join(waiting[sum][0], j)
			waiting[sum] = waiting[sum][1:]
		}
	}
}

// maxComparisons keeps pairing linear for a long list that changed throughout.
const maxComparisons = 10_000

// joinAlike pairs the maps that have the most fields in common.
func (p Pairing) joinAlike(before, after []*yamltext.Node, related func(i, j int) bool) {
	olds, news := single(p.NewOf), single(p.OldOf)
	if len(olds)*len(news) > maxComparisons {
		return
	}
	type candidate struct{ i, j, common int }
	var candidates []candidate
	for _, i := range olds {
		for _, j := range news {
			if common := yamltext.Resemblance(before[i], after[j]); common > 0 && related(i, j) {
				candidates = append(candidates, candidate{i, j, common})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.common, a.common) })
	for _, c := range candidates {
		p.join(c.i, c.j)
	}
}

// fingerprint hashes a value, whatever its style and the order of its fields.
// A collision only makes a poor pair: pairs are still compared in full.
func fingerprint(n *yamltext.Node) uint64 {
	kind, value := n.Kind, n.Value
	if kind == yamltext.Float {
		kind, value = yamltext.Int, strings.TrimSuffix(value, ".0")
	}
	data := append([]byte{byte(kind)}, value...)
	var fields uint64
	for _, f := range n.Fields {
		fields += checksum(binary.BigEndian.AppendUint64([]byte(f.Key.Value), fingerprint(f.Value)))
	}
	data = binary.BigEndian.AppendUint64(data, fields)
	for _, item := range n.Items {
		data = binary.BigEndian.AppendUint64(data, fingerprint(item))
	}
	return checksum(data)
}

func checksum(data []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(data)
	return hash.Sum64()
}
