package check

import (
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/selector"
)

// dataKinds has, by group, the kinds whose deletion takes stored data, other objects or a whole cluster with it.
var dataKinds = map[string][]string{
	"":                     {"Namespace", "PersistentVolume", "PersistentVolumeClaim"},
	"apiextensions.k8s.io": {"CustomResourceDefinition"},

	// Databases and queues.
	"acid.zalan.do":                     {"postgresql"},
	"cassandra.datastax.com":            {"CassandraDatacenter"},
	"clickhouse.altinity.com":           {"ClickHouseInstallation"},
	"crdb.cockroachlabs.com":            {"CrdbCluster"},
	"elasticsearch.k8s.elastic.co":      {"Elasticsearch"},
	"k8s.mariadb.com":                   {"Database", "MariaDB"},
	"k8ssandra.io":                      {"K8ssandraCluster"},
	"kafka.strimzi.io":                  {"Kafka", "KafkaNodePool", "KafkaTopic"},
	"mongodbcommunity.mongodb.com":      {"MongoDBCommunity"},
	"mysql.oracle.com":                  {"InnoDBCluster"},
	"opensearch.opster.io":              {"OpenSearchCluster"},
	"pgv2.percona.com":                  {"PerconaPGCluster"},
	"pingcap.com":                       {"TidbCluster"},
	"postgres-operator.crunchydata.com": {"PostgresCluster"},
	"postgresql.cnpg.io":                {"Cluster"},
	"psmdb.percona.com":                 {"PerconaServerMongoDB"},
	"pxc.percona.com":                   {"PerconaXtraDBCluster"},
	"rabbitmq.com":                      {"RabbitmqCluster"},
	"scylla.scylladb.com":               {"ScyllaCluster"},
	"stackgres.io":                      {"SGCluster"},

	// Storage.
	"cdi.kubevirt.io":         {"DataVolume"},
	"ceph.rook.io":            {"CephBlockPool", "CephCluster", "CephFilesystem", "CephObjectStore"},
	"longhorn.io":             {"Volume"},
	"minio.min.io":            {"Tenant"},
	"objectbucket.io":         {"ObjectBucketClaim"},
	"snapshot.storage.k8s.io": {"VolumeSnapshot", "VolumeSnapshotContent"},

	// Clusters and machines.
	"cluster.x-k8s.io":        {"Cluster"},
	"hive.openshift.io":       {"ClusterDeployment"},
	"hypershift.openshift.io": {"HostedCluster"},
	"kubevirt.io":             {"VirtualMachine"},
	"provisioning.cattle.io":  {"Cluster"},

	// Cloud resources.
	"container.cnrm.cloud.google.com": {"ContainerCluster"},
	"container.gcp.upbound.io":        {"Cluster"},
	"dynamodb.services.k8s.aws":       {"Table"},
	"eks.aws.upbound.io":              {"Cluster"},
	"eks.services.k8s.aws":            {"Cluster"},
	"rds.aws.upbound.io":              {"Cluster", "Instance"},
	"rds.services.k8s.aws":            {"DBCluster", "DBInstance"},
	"s3.aws.upbound.io":               {"Bucket"},
	"s3.services.k8s.aws":             {"Bucket"},
	"sql.cnrm.cloud.google.com":       {"SQLDatabase", "SQLInstance"},
	"sql.gcp.upbound.io":              {"DatabaseInstance"},
	"storage.cnrm.cloud.google.com":   {"StorageBucket"},
	"storage.gcp.upbound.io":          {"Bucket"},
}

// dataFile recognises Kubernetes' own such kinds by the name of a file that cannot be read.
var dataFile = regexp.MustCompile(`^((namespace|persistentvolume)_[^_]*$|customresourcedefinition\.|([^_]*_)?persistentvolumeclaim_)`)

// Protected tells which objects hold data.
type Protected []*selector.Selector

// CompileProtected checks spec.checks.protect.
func CompileProtected(specs []v1alpha1.Selector) (Protected, error) {
	return selector.CompileEach(specs, field.NewPath("spec", "checks", "protect"), selector.Compile)
}

// holdsData reports whether data is at stake if an object of the view meets the effect.
func (p Protected) holdsData(view *cluster.View, o *delta.Object, effect delta.Effect) bool {
	if o.Unreadable {
		return dataFile.MatchString(path.Base(o.Path))
	}
	if slices.Contains(dataKinds[o.ID.Group], o.ID.Kind) {
		return true
	}
	if len(p) == 0 && !isStatefulSet(o.ID) {
		return false
	}
	root, err := o.Root()
	object := &manifest.Object{Root: root, History: manifest.History{Applier: view.Applier(o.Dir())}}
	if err != nil || slices.ContainsFunc(p, func(s *selector.Selector) bool { return s.MatchesIn(view.Place(o).ID.Namespace, object) }) {
		return true
	}
	// A StatefulSet that is made again finds its claims, unless they went with it.
	return isStatefulSet(o.ID) && len(root.Elements("spec", "volumeClaimTemplates")) > 0 && (effect != delta.Recreate || deletesClaims(o))
}

func isStatefulSet(id manifest.ID) bool { return id.Group == "apps" && id.Kind == "StatefulSet" }

func deletesClaims(statefulSet *delta.Object) bool {
	root, _ := statefulSet.Root()
	return root.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}
