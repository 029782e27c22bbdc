# The controller acts for a template's author, who must have the rights that it uses.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drawbridge-broker-authors
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [drawbridge.dra], apiVersions: ["*"], resources: [brokertemplates], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: changes-what-is-kept
      expression: object == null || oldObject == null || object.spec != oldObject.spec
  variables:
    - name: specs
      expression: "[object, oldObject].filter(o, o != null).map(o, o.spec)"
    - name: brokers
      expression: >-
        variables.specs.filter(s, has(s.deviceBroker)).map(s, s.deviceBroker) +
        variables.specs.filter(s, has(s.configurationBroker)).map(s, s.configurationBroker)
  # An expression may make only two checks of rights.
  validations:
    - message: this BrokerTemplate needs the right to create and delete deployments in its namespace
      reason: Forbidden
      expression: >-
        !variables.brokers.exists(b, has(b.deployment)) ||
        (object == null ? ["delete"] : ["create", "delete"]).all(verb,
        authorizer.group("apps").resource("deployments").namespace(request.namespace).check(verb).allowed())
    - message: this BrokerTemplate needs the right to create and delete jobs in its namespace
      reason: Forbidden
      expression: >-
        !variables.brokers.exists(b, has(b.job)) ||
        (object == null ? ["delete"] : ["create", "delete"]).all(verb,
        authorizer.group("batch").resource("jobs").namespace(request.namespace).check(verb).allowed())
    - message: this BrokerTemplate needs the right to create and delete resourceclaimtemplates in its namespace
      reason: Forbidden
      expression: >-
        !variables.specs.exists(s, has(s.deviceBroker)) ||
        (object == null ? ["delete"] : ["create", "delete"]).all(verb,
        authorizer.group("resource.k8s.io").resource("resourceclaimtemplates").namespace(request.namespace).check(verb).allowed())
    - message: this BrokerTemplate needs the right to create and delete services in its namespace
      reason: Forbidden
      expression: >-
        !variables.specs.exists(s, has(s.deviceService) || has(s.configurationService)) ||
        (object == null ? ["delete"] : ["create", "delete"]).all(verb,
        authorizer.group("").resource("services").namespace(request.namespace).check(verb).allowed())
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drawbridge-broker-authors
spec:
  policyName: drawbridge-broker-authors
  validationActions: [Deny]
---
# Bound nowhere. A RoleBinding to the controller's account allows brokers in that one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drawbridge-brokers
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [list, create, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list, create, delete]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drawbridge-broker-authors
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [drawbridge.dra]
    resources: [brokertemplates]
    verbs: [get, list, watch, create, update, patch, delete]
