package answers

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/field"
)

func parseImage(text string) (string, error) {
	if strings.Contains(text, "://") {
		text = text[strings.Index(text, "://")+3:]
	}
	return matching(imageName, "a registry or an image, such as registry.example:5000/name")(strings.TrimRight(text, "/"))
}

func mirrorTable() field.RecordTable[Mirror] {
	return field.RecordTable[Mirror]{
		Members: mirrorMembers, FormTitle: "A mirror", ParseOldSeal: parseSealedMirrors,
		ID: func(m Mirror) string { return m.Source },
	}
}

// sealedMirror matches a mirror as the first release sealed it: {SOURCE [MIRROR MIRROR]}.
var sealedMirror = regexp.MustCompile(`\{(\S+) \[([^]]*)]}`)

func parseSealedMirrors(text string) []Mirror {
	var mirrors []Mirror
	for _, match := range sealedMirror.FindAllStringSubmatch(text, -1) {
		mirrors = append(mirrors, Mirror{Source: match[1], Mirrors: strings.Fields(match[2])})
	}
	return mirrors
}

func mirrorMembers(m *Mirror) []Field {
	return []Field{
		{Key: "source", Label: "Source", Help: "The repository that the release names.", Placeholder: "quay.io/openshift-release-dev/ocp-release", OnChange: RefuseChange,
			Value: field.One(&m.Source, parseImage), Required: &field.Condition{}},
		{Key: "mirrors", Label: "Mirrors", Help: "The repositories to try in its place.", OnChange: RefuseChange,
			Value: field.List(&m.Mirrors, parseImage), Required: &field.Condition{}},
	}
}

func (c Chart) release() string { return "the release " + c.Namespace + "/" + c.Name }

func chartTable() field.RecordTable[Chart] {
	return field.RecordTable[Chart]{Members: chartMembers, ID: Chart.release, FormTitle: "A Helm chart"}
}

func chartMembers(c *Chart) []Field {
	const maxReleaseName = 53
	source := field.Path(&c.Chart)
	local := source.Read
	source.Read = func(r *field.Resolver, in field.Input) (*yaml.Node, error) {
		if c.Repo == "" && !strings.Contains(in.Text, "://") {
			return local(r, in)
		}
		var err error
		if _, err = parseImage(in.Text); err == nil {
			c.Chart = in.Text
		}
		return field.TextNode(c.Chart), err
	}
	return []Field{
		{Key: "name", Label: "Release", Help: "The release's name.", Value: field.One(&c.Name, label(maxReleaseName)), Required: &field.Condition{}},
		{Key: "namespace", Label: "Namespace", Help: "The release's namespace.", Value: field.One(&c.Namespace, label(maxLabel)), Default: field.Default{Text: "default"}},
		{Key: "repo", Label: "Repository", Help: "The URL of a chart repository.", Value: field.One(&c.Repo, parseDownloadURL)},
		{Key: "chart", Label: "Chart", Help: "A name in that repository, an oci:// reference, or the path of a folder or an archive.", Value: source, Required: &field.Condition{}},
		{Key: "version", Label: "Version", Help: "The chart's version.", Value: field.One(&c.Version, matching(chartVersion, "a chart version"))},
		{Key: "values", Label: "Values", Help: "The chart's values, in place or as file:PATH.", Value: field.Document(&c.Values, field.ShapeDocument, field.CheckYAML)},
		{Key: "providesDNS", Label: "Provides DNS", Help: "The chart replaces CoreDNS.", Value: field.Boolean(&c.ProvidesDNS), Default: field.Default{Text: "false"}},
	}
}

func certificateTable() field.RecordTable[Certificate] {
	return field.RecordTable[Certificate]{
		Members: certificateMembers, FormTitle: "A certificate for your Service",
		ID: func(c Certificate) string { return "the Secret " + c.Namespace + "/" + c.Secret },
	}
}

func certificateMembers(c *Certificate) []Field {
	return []Field{
		{Key: "namespace", Label: "Namespace", Help: "The namespace of the Service.", Value: field.One(&c.Namespace, label(maxLabel)), Required: &field.Condition{}},
		{Key: "service", Label: "Service", Help: "The Service that the certificate names.", Value: field.One(&c.Service, label(maxLabel)), Required: &field.Condition{}},
		{Key: "secret", Label: "Secret", Help: "The Secret that gets the certificate.", Value: field.One(&c.Secret, parseDNSName), Required: &field.Condition{}},
		{Key: "hostnames", Label: "Host names", Help: "Further names and addresses in the certificate.", Value: field.List(&c.Hostnames, parseCertificateName)},
		{Key: "deployments", Label: "Deployments", Help: "Deployments that roll when the certificate changes.", Value: field.List(&c.Deployments, parseDNSName)},
		{Key: "daemonSets", Label: "DaemonSets", Help: "DaemonSets that do.", Value: field.List(&c.DaemonSets, parseDNSName)},
		{Key: "statefulSets", Label: "StatefulSets", Help: "StatefulSets that do.", Value: field.List(&c.StatefulSets, parseDNSName)},
		{Key: "apiService", Help: "An aggregated API in front of the Service, created if it is absent.", Value: field.Record(&c.APIService, apiServiceMembers)},
	}
}

func apiServiceMembers(s *APIService) []Field {
	return []Field{
		{Key: "group", Label: "APIService group", Help: "The API group.", Placeholder: "metrics.example.com", Value: field.One(&s.Group, parseDNSName), Required: &field.Condition{}},
		{Key: "version", Label: "APIService version", Help: "The API version.", Placeholder: "v1", Value: field.One(&s.Version, label(maxLabel)), Required: &field.Condition{}},
		{Key: "groupPriorityMinimum", Help: "The group's rank in discovery.", Value: field.Number(&s.GroupPriorityMinimum, 1, 20000), Default: field.Default{Text: "1000"}},
		{Key: "versionPriority", Help: "The version's rank in its group.", Value: field.Number(&s.VersionPriority, 1, 1000), Default: field.Default{Text: "15"}},
		{Key: "port", Help: "The Service's port.", Value: field.Number(&s.Port, 1, 65535), Default: field.Default{Text: "443"}},
	}
}
