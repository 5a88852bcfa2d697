package platform

stack: {
	configMap: settings: currency: "EUR"
	application: web: patch: spec: template: spec: terminationGracePeriodSeconds: 120
}
