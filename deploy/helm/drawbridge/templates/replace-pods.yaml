{{- if include "drawbridge.replacesPods" . -}}
# RBAC can give the controller only all pods or none. This narrows that to those that it replaces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drawbridge-replace-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}
  matchConditions:
    - name: is-the-controller
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:drawbridge-controller"
  variables:
    - name: wish
      expression: oldObject.metadata.?annotations[?"drawbridge.dra/replace"].orValue("")
    - name: sidecars
      expression: oldObject.spec.?initContainers.orValue([]).filter(c, c.?restartPolicy.orValue("") == "Always").map(c, c.name)
    - name: isAtWork
      expression: >-
        oldObject.status.?containerStatuses.orValue([]).exists(c, has(c.state.running)) ||
        oldObject.status.?initContainerStatuses.orValue([]).exists(c, has(c.state.running) && !(c.name in variables.sidecars))
  validations:
    - message: Drawbridge may remove only a pod that has a claim, and a controller to replace it
      reason: Forbidden
      expression: >-
        (has(oldObject.spec.resourceClaims) || has(oldObject.status.extendedResourceClaimStatus)) &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) && o.kind != "Node")
    - message: Drawbridge may remove a pod that runs only if its annotation drawbridge.dra/replace says always
      reason: Forbidden
      expression: variables.wish == "always" || (variables.wish != "never" && !variables.isAtWork)
    - message: Drawbridge may change nothing of a pod but its condition DisruptionTarget
      reason: Forbidden
      expression: >-
        object == null || (
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        dyn(object.status).all(field, field == "conditions" || (field in dyn(oldObject.status) && dyn(object.status)[field] == dyn(oldObject.status)[field])) &&
        dyn(oldObject.status).all(field, field in dyn(object.status)) &&
        object.status.conditions.filter(c, c.type != "DisruptionTarget") == oldObject.status.?conditions.orValue([]).filter(c, c.type != "DisruptionTarget"))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drawbridge-replace-pods
spec:
  policyName: drawbridge-replace-pods
  validationActions: [Deny]
{{- end }}
