package platform

stack: application: web: {
	minReplicas: 2
	memory:      "512Mi"
}
