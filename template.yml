AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: The handlers as SAM functions, for `sam local start-lambda` and `cfn test`. Run `make package` first.

Globals:
  Function:
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [x86_64]
    MemorySize: 256
    Timeout: 180

Resources:
  TypeFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: dist/manifest-handler.zip

  # Use `cfn test --function-name HelmReleaseFunction` for this one.
  HelmReleaseFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: dist/helmrelease-handler.zip
