AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: The handler as a SAM function, for `sam local start-lambda` and `cfn test`. Run `make package` first.

Resources:
  TypeFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: dist/manifest-handler.zip
      Handler: bootstrap
      Runtime: provided.al2023
      Architectures: [x86_64]
      MemorySize: 256
      Timeout: 180
